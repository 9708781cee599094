//! Reads the file's `clusters`.

use super::setting::Reach;
use super::sources::{Section, Sources};
use super::yaml::{Document, Node};
use super::{ClusterConfig, parse, settings};

pub const KEY: &str = "clusters";
pub const NAME: &str = "name";

/// Without a list, the top level describes one cluster that has no name.
pub fn read(sources: &mut Sources, file: Option<&Document>) -> Vec<ClusterConfig> {
    let list = file.and_then(|document| {
        let (_, node) = document.root().iter().find(|(key, _)| key == KEY)?;
        Some((document, node))
    });
    match list {
        Some((document, Node::List(items))) if !items.is_empty() => {
            return read_list(sources, document, items);
        }
        Some((document, Node::Text(_) | Node::Map(_))) => {
            let place = document.place(&[KEY.into()]);
            sources.add_errors(vec![format!(
                "{place}: expected a list, with a dash before each cluster"
            )]);
        }
        _ => {}
    }
    vec![ClusterConfig::read(sources)]
}

fn read_list(top: &mut Sources, document: &Document, items: &[Node]) -> Vec<ClusterConfig> {
    let mut clusters = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let Node::Map(entries) = item else {
            let place = document.place(&[KEY.into()]);
            let number = index + 1;
            top.add_errors(vec![format!(
                "{place}: expected keys in item {number}, as in name: main"
            )]);
            continue;
        };
        let section = Section {
            document,
            path: &[KEY.into(), index.to_string()],
            entries,
            reach: Reach::Cluster,
        };
        let mut sources = top.within(section);
        let mut cluster = ClusterConfig::read(&mut sources);
        match read_name(section, &clusters) {
            Ok(name) => cluster.name = Some(name),
            Err(error) => sources.add_errors(vec![error]),
        }
        if has_the_default_history(&sources, top) {
            name_its_history(&mut cluster);
        }
        check_history(&cluster, &clusters, &mut sources);
        check_kerberos(&cluster, &clusters, &mut sources);
        top.absorb(sources);
        clusters.push(cluster);
    }
    clusters
}

fn read_name(section: Section, earlier: &[ClusterConfig]) -> Result<String, String> {
    let blame = |key: &str, why: &str| format!("{}: {why}", section.place(&[key.into()]));
    let given = section.entries.iter().find(|(key, _)| key == NAME);
    let Some(text) = given.and_then(|(_, node)| node.text()) else {
        let first_key = section.entries.first().map_or(NAME, |(key, _)| key);
        return Err(blame(first_key, "this cluster needs a name"));
    };
    let name = parse::cluster_name(text).map_err(|why| blame(NAME, &why))?;
    if earlier
        .iter()
        .any(|other| other.name.as_ref() == Some(&name))
    {
        return Err(blame(
            NAME,
            &format!("another cluster is also named {name}"),
        ));
    }
    Ok(name)
}

fn has_the_default_history(own: &Sources, top: &Sources) -> bool {
    let declaration = &settings::HISTORY_PATH.declaration;
    own.place(declaration) == top.place(declaration)
}

/// A file holds one cluster, so history.db becomes history.NAME.db.
fn name_its_history(cluster: &mut ClusterConfig) {
    if let (Some(history), Some(name)) = (&mut cluster.history, &cluster.name) {
        let ending = match history.path.extension() {
            Some(extension) => format!("{name}.{}", extension.display()),
            None => name.clone(),
        };
        history.path.set_extension(ending);
    }
}

fn check_history(cluster: &ClusterConfig, earlier: &[ClusterConfig], sources: &mut Sources) {
    let mut taken = earlier.iter().flat_map(|other| &other.history);
    if let Some(own) = &cluster.history
        && taken.any(|other| other.path == own.path)
    {
        sources.reject(&settings::HISTORY_PATH, "another cluster has this file too");
    }
}

fn check_kerberos(cluster: &ClusterConfig, earlier: &[ClusterConfig], sources: &mut Sources) {
    let Some(own) = cluster.connection.kerberos() else {
        return;
    };
    let differs = |other: &&ClusterConfig| {
        let kerberos = other.connection.kerberos();
        kerberos.is_some_and(|kerberos| !kerberos.is_same_identity(own))
    };
    if let Some(other) = earlier.iter().find(differs) {
        let [first, second] = [other, cluster].map(|it| it.name.as_deref().unwrap_or_default());
        let why = format!(
            "one process can have only one Kerberos identity, and the principal, keytab, password \
             or krb5.conf of {second} differs from that of {first}"
        );
        sources.reject(&settings::SASL_USERNAME, why);
    }
}
