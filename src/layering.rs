//! Holds the source to the rules in docs/architecture.md about what may use what.

use std::path::{Path, PathBuf};

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}

/// Each file of a top-level module, with its text.
fn sources(module: &str) -> Vec<(PathBuf, String)> {
    let files = rust_files(&harness::repository().join("src").join(module));
    files
        .into_iter()
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

/// The first segment of each path that starts at `crate::`.
fn used_modules(text: &str) -> Vec<&str> {
    let mut modules = Vec::new();
    for path in text.split("crate::").skip(1) {
        let paths = match path.strip_prefix('{') {
            Some(list) => list.split('}').next().unwrap().split(',').collect(),
            None => vec![path],
        };
        for path in paths {
            let is_separator = |letter: char| !letter.is_alphanumeric() && letter != '_';
            modules.push(path.trim().split(is_separator).next().unwrap());
        }
    }
    modules
}

#[test]
fn each_module_uses_only_those_inside_it() {
    let layers: [(&str, &[&str]); 9] = [
        ("core", &[]),
        ("store", &[]),
        ("keys", &["files", "secret"]),
        (
            "kafka",
            &["clock", "files", "keys", "secret", "spawn", "VERSION"],
        ),
        ("zookeeper", &[]),
        (
            "monitor",
            &["store", "kafka", "zookeeper", "clock", "spawn"],
        ),
        ("metrics", &["store", "kafka", "hosts", "VERSION"]),
        ("history", &["store", "clock", "spawn"]),
        ("report", &["store", "history", "hosts", "clock"]),
    ];
    for (module, allowed) in layers {
        for (path, text) in sources(module) {
            for used in used_modules(&text) {
                let is_allowed = used == "core" || used == module || allowed.contains(&used);
                assert!(is_allowed, "{} uses {used}", path.display());
            }
        }
    }
}

#[test]
fn each_layer_of_the_core_uses_only_those_before_it() {
    let layers = [
        "base",
        "record",
        "frameworks",
        "cluster",
        "progress",
        "members",
        "sources",
        "judge",
        "group",
        "partition",
        "schedule",
    ];
    let folders = std::fs::read_dir(harness::repository().join("src/core")).unwrap();
    assert_eq!(
        folders.count(),
        layers.len() + 1,
        "core holds its layers, and mod.rs"
    );

    for (position, layer) in layers.iter().enumerate() {
        for (path, text) in sources(&format!("core/{layer}")) {
            for used in used_modules(&text.replace("crate::core::", "crate::")) {
                assert!(
                    layers[..=position].contains(&used),
                    "{} uses {used}",
                    path.display()
                );
            }
            // Another layer is always named from the crate's root, so that it shows above.
            let leaves_the_layer =
                path.ends_with(format!("core/{layer}/mod.rs")) && text.contains("\nuse super::");
            assert!(
                !leaves_the_layer && !text.contains("super::super"),
                "{}",
                path.display()
            );
        }
    }
}

#[test]
fn the_core_and_the_store_read_no_clock_and_the_core_takes_no_lock() {
    let clocks = ["SystemTime", "Instant::now", "std::thread", "std::fs"];
    let locks = ["Mutex", "RwLock", "parking_lot", "tracing"];
    for (module, forbidden) in [("core", [clocks, locks].concat()), ("store", clocks.into())] {
        for (path, text) in sources(module) {
            for word in &forbidden {
                assert!(!text.contains(word), "{} has {word}", path.display());
            }
        }
    }
}

/// A finding is described once, in its file's header.
#[test]
fn the_manual_has_each_finding_s_header() {
    use crate::core::judge::findings::FindingKind;

    let read = |path: &str| std::fs::read_to_string(harness::repository().join(path)).unwrap();
    let mut rows = String::new();
    for kind in FindingKind::ALL {
        let name = kind.label();
        assert_eq!(serde_json::json!(kind), name);
        let source = read(&format!("src/core/judge/findings/{name}.rs"));
        let header = Vec::from_iter(source.lines().map_while(|line| line.strip_prefix("//!")));
        let paragraphs = header.split(|line| line.is_empty()).map(<[_]>::concat);
        rows += &format!("| `{name}` |{} |\n", Vec::from_iter(paragraphs).join(" |"));
    }
    assert!(
        read("docs/findings.md").contains(&rows),
        "docs/findings.md should list:\n{rows}"
    );
}
