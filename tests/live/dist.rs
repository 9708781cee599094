//! The release's tarball, unpacked outside the checkout.

use std::process::Command;

use crate::secured::{pem, secured};
use crate::support::*;

#[test]
#[ignore = "it takes a release build: make dist"]
fn the_tarball_runs_on_an_old_system_and_finds_its_cas() {
    let arch = if cfg!(target_arch = "aarch64") {
        "arm64"
    } else {
        "amd64"
    };
    let name = format!("lagtail-{}-linux-{arch}", env!("CARGO_PKG_VERSION"));
    let root = scratch();
    let tarball = repository().join(format!("target/dist/{name}.tar.gz"));
    output(
        Command::new("tar")
            .arg("xf")
            .arg(tarball)
            .args(["--strip-components=1", "-C"])
            .arg(&root),
    );
    for file in [
        "config.example.yaml",
        "rules.yaml",
        "dashboards/lagtail.json",
        "LICENSE",
    ] {
        assert!(root.join(file).exists(), "{file}");
    }
    let licences = output(Command::new("find").arg(root.join("licences")));
    assert_has(
        licences,
        &[
            "librdkafka/LICENSES.txt",
            "openssl/LICENSE.txt",
            "zlib/LICENSE",
            "/tokio-1",
        ],
    );

    let binary = root.join("lagtail");
    let needs = output(Command::new("objdump").arg("-p").arg(&binary));
    for word in needs.split_whitespace() {
        if let Some(version) = word.strip_prefix("GLIBC_2.") {
            assert!(
                version.split('.').next().unwrap().parse::<u32>().unwrap() <= 17,
                "{word}"
            );
        }
        let is_glibc = [
            "libc.",
            "libm.",
            "libdl.",
            "libpthread.",
            "librt.",
            "ld-linux",
        ]
        .iter()
        .any(|it| word.starts_with(it));
        assert!(!word.contains(".so") || is_glibc, "{word}");
    }

    let unit = root.join("lagtail.service");
    output(
        Command::new("systemd-analyze")
            .args(["security", "--offline=true", "--threshold=25"])
            .arg(unit),
    );

    // A root with nothing but glibc, and with the CAs where Red Hat keeps them.
    let libraries = output(Command::new("ldd").arg(&binary));
    let libraries = libraries
        .split_whitespace()
        .filter(|word| word.starts_with('/'));
    output(
        Command::new("cp")
            .args(["--parents", "--dereference"])
            .args(libraries)
            .arg(&root),
    );
    let bundle = root.join("etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem");
    std::fs::create_dir_all(bundle.parent().unwrap()).unwrap();
    std::fs::copy(pem("intermediate.crt"), bundle).unwrap();
    let mut jail = Lagtail::command("unshare");
    jail.args(["--map-root-user", "--root"])
        .arg(&root)
        .args([
            "/lagtail",
            "--config.file",
            "/config.example.yaml",
            "--tls.enabled",
        ])
        .args(["--kafka.server", &secured().address("TLS")]);
    Lagtail::start(&mut jail)
        .ready()
        .shows("group_lag", &["first"], 0);
}
