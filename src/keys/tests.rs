//! Files as OpenSSL and Java's keytool write them.

use std::process::Command;
use std::sync::LazyLock;

use super::*;

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = harness::scratch();
    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    let export = "pkcs12 -export -in me.crt -inkey me.key -certfile ca.crt -passout pass:sesame";
    let lines = [
        format!("openssl {new} -subj /CN=ca -keyout ca.key -out ca.crt"),
        format!("openssl {new} -subj /CN=me -keyout me.key -out me.crt -CA ca.crt -CAkey ca.key"),
        "openssl x509 -in me.crt -outform der -out crt.der".into(),
        "openssl x509 -in ca.crt -trustout -addtrust serverAuth -out trusted.crt".into(),
        "openssl pkey -in me.key -outform der -out key.der".into(),
        "openssl pkey -in me.key -aes128 -passout pass:sesame -out locked.key".into(),
        "openssl ec -in me.key -aes128 -passout pass:sesame -out old-locked.key".into(),
        format!("openssl {export} -name me -out me.p12"),
        format!("openssl {export} -nomac -certpbe aes-256-cbc -out no-mac.p12"),
        "keytool -J-Dkeystore.pkcs12.macAlgorithm=NONE \
         -J-Dkeystore.pkcs12.certProtectionAlgorithm=NONE -importcert -noprompt -file ca.crt \
         -keystore open-ca.p12 -storepass sesame"
            .into(),
        format!("openssl {export} -legacy -out legacy.p12"),
        "keytool -importkeystore -srckeystore me.p12 -srcstorepass sesame -srcalias me \
         -destkeystore me.jks -deststoretype jks -deststorepass sesame -destkeypass another"
            .into(),
        "keytool -importcert -noprompt -file ca.crt -storetype jks -keystore ca.jks \
         -storepass sesame"
            .into(),
        "keytool -importcert -noprompt -file ca.crt -keystore ca.p12 -storepass sesame".into(),
    ];
    for line in lines {
        let words: Vec<_> = line.split_whitespace().collect();
        harness::output(
            Command::new(words[0])
                .args(&words[1..])
                .current_dir(&folder),
        );
    }
    folder
});

fn file(name: &str, password: Option<&str>) -> KeyFile {
    KeyFile {
        setting: "--flag".into(),
        path: FOLDER.join(name),
        store_password: password.map(|text| Secret::Text(text.into())),
        key_password: None,
    }
}

fn written(name: &str, bytes: impl AsRef<[u8]>) -> KeyFile {
    std::fs::write(FOLDER.join(name), bytes).unwrap();
    file(name, None)
}

fn text_of(name: &str) -> String {
    std::fs::read_to_string(FOLDER.join(name)).unwrap()
}

fn certificate(name: &str) -> X509 {
    X509::from_pem(text_of(name).as_bytes()).unwrap()
}

fn jks_identity(key_password: &str) -> KeyFile {
    KeyFile {
        key_password: Some(Secret::Text(key_password.into())),
        ..file("me.jks", Some("sesame"))
    }
}

#[test]
fn a_ca_is_the_same_in_every_format() {
    let pem = text_of("ca.crt");
    let files = [
        file("ca.crt", None),
        file("trusted.crt", None),
        file("ca.jks", Some("sesame")),
        file("ca.jks", None),
        file("ca.p12", Some("sesame")),
        written(
            "windows.crt",
            format!("\u{feff}{}", pem.replace('\n', "\r\n")),
        ),
        written("indented.crt", pem.replace('\n', "\n    ")),
        written("one-line.crt", pem.replace('\n', " ")),
    ];
    for file in files {
        assert_eq!(file.certificates().unwrap(), [certificate("ca.crt")]);
    }
}

#[test]
fn an_identity_is_the_same_in_every_format() {
    let together = text_of("me.key") + &text_of("ca.crt") + &text_of("me.crt");
    let with_issuer = [
        written("together.pem", together),
        file("me.p12", Some("sesame")),
        file("legacy.p12", Some("sesame")),
        jks_identity("another"),
    ];
    for store in with_issuer {
        let identity = IdentityFiles::of(Some(store), None)
            .unwrap()
            .load()
            .unwrap();
        assert_eq!(identity.certificate, certificate("me.crt"));
        assert_eq!(identity.issuers, [certificate("ca.crt")]);
    }
    for key in ["key.der", "locked.key", "old-locked.key"] {
        let files = IdentityFiles {
            certificate: file("crt.der", None),
            key: file(key, Some("sesame")),
        };
        assert_eq!(files.load().unwrap().certificate, certificate("me.crt"));
    }
}

#[test]
fn each_fault_is_named_with_its_setting_and_its_file() {
    let jks = std::fs::read(FOLDER.join("me.jks")).unwrap();
    let cases = [
        (file("me.p12", None), "this PKCS12 store needs a password"),
        (
            file("me.p12", Some("hunter2")),
            "the password does not open this PKCS12 store",
        ),
        (
            file("me.jks", Some("hunter2")),
            "the password does not open this JKS store",
        ),
        (
            jks_identity("hunter2"),
            "the password does not open its key",
        ),
        (file("locked.key", None), "its key needs a password"),
        (file("me.crt", None), "it holds no private key"),
        (
            file("ca.key", None),
            "it is not the key of the certificate in",
        ),
        (
            written("short.jks", &jks[..200]),
            "this JKS store is damaged or cut short",
        ),
        (
            written("short.key", &text_of("me.key")[..90]),
            "a PEM block in it is cut short",
        ),
        (
            written("words", "hello"),
            "it is not PEM, DER, PKCS12 or JKS",
        ),
        (written("empty", ""), "it is empty"),
    ];
    for (key, cause) in cases {
        let expected = format!("--flag: cannot use {}: {cause}", key.path.display());
        let certificate = file("me.crt", None);
        let error = IdentityFiles { certificate, key }.check().unwrap_err();
        assert!(error.starts_with(&expected), "{error}");
    }
}

#[test]
fn an_expired_certificate_loads_and_fails_the_check() {
    let key = PKey::private_key_from_pem(text_of("me.key").as_bytes()).unwrap();
    let mut old = X509::builder().unwrap();
    old.set_pubkey(&key).unwrap();
    old.set_not_before(&Asn1Time::from_unix(0).unwrap())
        .unwrap();
    old.set_not_after(&Asn1Time::from_unix(86_400).unwrap())
        .unwrap();
    old.sign(&key, openssl::hash::MessageDigest::sha256())
        .unwrap();
    let files = IdentityFiles {
        certificate: written("old.crt", old.build().to_pem().unwrap()),
        key: file("me.key", None),
    };
    assert!(files.load().is_ok());
    assert!(files.check().unwrap_err().contains("expired on"));
    assert!(files.certificate.check_as_authorities().is_err());

    let bundle = written("bundle.crt", text_of("old.crt") + &text_of("ca.crt"));
    assert_eq!(bundle.check_as_authorities(), Ok(()));
}

#[test]
fn a_pkcs12_store_without_a_mac_is_opened() {
    for password in [None, Some("sesame")] {
        let found = file("open-ca.p12", password).certificates();
        assert_eq!(found, Ok(vec![certificate("ca.crt")]));
    }
    let load = |password| {
        IdentityFiles::of(Some(file("no-mac.p12", password)), None)
            .unwrap()
            .load()
    };
    assert_eq!(
        load(Some("sesame")).unwrap().certificate,
        certificate("me.crt")
    );
    assert!(load(Some("wrong")).is_err());
}
