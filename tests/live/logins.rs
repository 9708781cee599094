//! Signing in, rotating credentials, and being told what is wrong.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

use crate::secured::{PASSWORD, pem, secured};
use crate::support::*;
use crate::token_server;

/// With all the logging there is, so that each test also shows that no secret gets out.
pub fn talkative(listener: &str, flags: &[&str]) -> Command {
    let mut command = command(&secured().address(listener), flags);
    command.args([
        "--log.level=debug",
        "--kafka.properties=debug=security,conf,broker,protocol",
    ]);
    command
}

#[track_caller]
pub fn assert_discreet(lagtail: &Lagtail, secrets: &[&str]) {
    let everything = ["/metrics", "/readyz", "/", "/api/v1/groups"]
        .map(|path| lagtail.get(path).1)
        .concat()
        + &lagtail.process.log();
    for secret in [secrets, &[PASSWORD, "PRIVATE KEY"]].concat().iter() {
        assert!(!everything.contains(secret), "{secret} got out");
    }
}

#[track_caller]
pub fn works(command: &mut Command) -> Lagtail {
    let lagtail = Lagtail::start(command).ready();
    lagtail.shows("group_lag", &["first"], 0);
    lagtail.shows("lagtail_offsets_partitions", &["tail"], 5);
    assert_discreet(&lagtail, &[]);
    lagtail
}

/// Shows that a lagtail still follows the log and the end offsets, and has not replayed.
pub fn assert_follows(lagtail: &Lagtail, name: &str) {
    let kafka = &secured().kafka;
    kafka.create_topic(name, 1);
    kafka.produce(name, 0, 9);
    kafka.commit(name, name, 0, 2);
    lagtail.shows("lag", &[name], 7);
    assert_eq!(
        lagtail
            .shows("commits_total", &[name], 1)
            .get("lagtail_rebuilds_total", &[]),
        Some(0.0)
    );
}

fn jwt(subject: &str, scope: &str, seconds: i64) -> String {
    let claims = json!({
        "sub": subject,
        "scope": [scope],
        "iat": now() / 1000 - 5,
        "exp": now() / 1000 + seconds,
    });
    format!(
        "{}.{}.",
        URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#),
        URL_SAFE_NO_PAD.encode(claims.to_string())
    )
}

#[test]
fn tls_and_passwords() {
    let ca = format!("--tls.ca-file={}", pem("ca.crt"));
    works(&mut talkative("TLS", &["--tls.enabled", &ca]));
    works(talkative("TLS", &["--tls.enabled"]).env("SSL_CERT_FILE", pem("ca.crt")));
    works(&mut talkative(
        "TLS",
        &["--tls.enabled", "--tls.insecure-skip-tls-verify"],
    ));
    let login = ["--sasl.enabled", "--sasl.username=admin"];
    works(talkative("BOTH", &login).args([
        "--tls.enabled",
        &ca,
        "--sasl.mechanism=plain",
        "--sasl.password",
        PASSWORD,
    ]));
    for (flag, mechanism) in [
        ("scram-sha256", "SCRAM-SHA-256"),
        ("SCRAM-SHA512", "SCRAM-SHA-512"),
    ] {
        secured().set_password("admin", mechanism, PASSWORD);
        works(
            talkative("SASL", &login)
                .args(["--sasl.mechanism", flag])
                .env("LAGTAIL_SASL_PASSWORD", PASSWORD),
        );
    }
}

#[test]
fn a_rotated_password_takes_effect() {
    let user = secured().user("rotor", &[["read", "topic", "*"]]);
    let file = write(format!("{PASSWORD}\n"));
    let lagtail = works(&mut user(&["--sasl.password-file", &file]));
    secured().set_password("rotor", "SCRAM-SHA-256", "second-secret");
    lagtail.shows("lagtail_up", &[], 0);
    std::fs::write(file, "second-secret").unwrap();
    assert_follows(&lagtail, "rotor");
    assert_discreet(&lagtail, &["second-secret"]);
}

#[test]
fn strimzis_command_line_works_and_its_certificates_rotate() {
    let kafka = &secured().kafka;
    let [cert, key] =
        ["alice.crt", "alice.key"].map(|name| write(std::fs::read(pem(name)).unwrap()));
    for user in ["CN=alice", "CN=bob"].iter() {
        kafka.grant(user, "read", "topic", "*");
    }
    let line = format!(
        "--group.filter=.* --topic.filter=.* --group.exclude=^x --topic.exclude=^x \
         --web.listen-address=127.0.0.1:0 --kafka.server={} \
         --kafka.version=4.4.0 --verbosity=1 --log.enable-sarama --tls.enabled --tls.ca-file={} \
         --tls.cert-file={cert} --tls.key-file={key}",
        secured().address("MTLS"),
        pem("ca.crt")
    );
    let lagtail = works(Lagtail::command(BINARY).args(line.split_whitespace()));
    assert_has(
        lagtail.process.log(),
        &["--kafka.version only tunes the client inside kafka_exporter"],
    );
    let owned_only = Lagtail::start(
        Lagtail::command(BINARY)
            .args(line.split_whitespace())
            .arg("--no-offset.show-all"),
    )
    .ready()
    .scrape();
    assert_eq!(
        (
            owned_only.get("group_lag", &["first"]),
            owned_only.get("members", &["first"])
        ),
        (None, Some(0.0))
    );
    assert_eq!(
        owned_only.get("kafka_broker_info", &[&secured().address("MTLS")]),
        Some(1.0)
    );

    for (new, file) in [("bob.crt", cert), ("bob.key", key)] {
        std::fs::copy(pem(new), file).unwrap();
    }
    lagtail.process.logs("credentials changed on disk");
    kafka.call(
        "admin.revoke",
        json!({"user": "CN=alice", "operation": "read", "kind": "topic", "name": "*"}),
    );
    assert_follows(&lagtail, "strimzi");
}

pub fn grant_to_the_client(request: &token_server::Request) -> (u16, String) {
    let known = format!("Basic {}", STANDARD.encode(format!("client:{PASSWORD}")));
    let is_right_form = request.body == "grant_type=client_credentials&scope=lag+more";
    if request.header("authorization") == Some(&known) && is_right_form {
        let token = json!({"access_token": jwt("admin", "lag", 5), "expires_in": 4});
        (200, token.to_string())
    } else {
        (401, json!({"error": "invalid_client"}).to_string())
    }
}

#[test]
fn oauth_tokens_are_fetched_and_renewed() {
    let url = format!("http://{}/token", token_server::serve(grant_to_the_client));
    let login = |secret: &str| {
        let mut command = talkative(
            "SASL",
            &[
                "--sasl.enabled",
                "--sasl.mechanism=oauthbearer",
                "--sasl.username=client",
            ],
        );
        command
            .args([
                "--sasl.oauthbearer-scopes=lag,more",
                "--sasl.password",
                secret,
            ])
            .env("SASL_OAUTHBEARER_TOKEN_URL", &url);
        command
    };
    let lagtail = works(&mut login(PASSWORD));
    let first_expired = now() + 6000;
    lagtail.shows_that("lagtail_last_refresh_timestamp_seconds", &[], |at| {
        at > Some(first_expired as f64 / 1000.0)
    });
    assert_follows(&lagtail, "oauth");
    assert_discreet(&lagtail, &[&URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#)]);
    is_told(
        &mut login("wrong-secret"),
        "cannot get a token: the token server answered 401 invalid_client",
    );
}

#[test]
fn a_token_file_is_read_again() {
    let file = write(jwt("admin", "wrong-scope", 600));
    let lagtail = is_told(
        &mut talkative(
            "SASL",
            &[
                "--sasl.enabled",
                "--sasl.mechanism=oauthbearer",
                "--sasl.oauthbearer-token-file",
                &file,
            ],
        ),
        "refused the login",
    );
    std::fs::write(file, jwt("admin", "lag", 600) + "\n").unwrap();
    assert_follows(&lagtail.ready(), "token");
}

#[test]
fn oauth_extensions_reach_a_broker_that_checks_them() {
    let file = write(jwt("admin", "lag", 600));
    let login = |extensions: &str| {
        let mut command = talkative("CLOUD", &["--sasl.enabled", "--sasl.mechanism=oauthbearer"]);
        command
            .args(["--sasl.oauthbearer-token-file", &file])
            .args(["--sasl.oauthbearer-extensions", extensions]);
        command
    };
    works(&mut login("logicalCluster=lkc-1,identityPoolId=pool-2"));
    is_told(&mut login("logicalCluster=lkc-1"), "refused the login");
}

#[test]
fn msk_iam_tokens_are_signed_by_awss_rules() {
    let login = |secret: &str| {
        let mut command = talkative("IAM", &["--sasl.enabled", "--sasl.mechanism=awsiam"]);
        command.envs([
            ("AWS_REGION", "eu-west-1"),
            ("AWS_ACCESS_KEY_ID", "AKIAMADEUP"),
            ("AWS_SESSION_TOKEN", "made/up+session="),
        ]);
        command.env("AWS_SECRET_ACCESS_KEY", secret);
        command
    };
    assert_discreet(
        &works(&mut login("made-up/secret+key")),
        &[
            "made-up/secret",
            &URL_SAFE_NO_PAD.encode("https://kafka.eu-w"),
        ],
    );
    is_told(&mut login("another-key"), "refused the login");
}

#[test]
fn kerberos_by_keytab_and_by_password() {
    let [config, keytab] = ["krb5.conf", "admin.keytab"]
        .map(|name| secured().kerberos.join(name).display().to_string());
    let login = |flags: &[&str]| {
        let mut command = talkative(
            "SASL",
            &[
                "--sasl.enabled",
                "--sasl.mechanism=gssapi",
                "--sasl.username=admin",
                "--sasl.realm=LAGTAIL.TEST",
            ],
        );
        command
            .args(["--sasl.kerberos-config-path", &config])
            .args(flags)
            .env("TMPDIR", scratch());
        command
    };
    if !cfg!(feature = "kerberos") {
        return assert_has(finish(&mut login(&[])).1, &["--features kerberos"]);
    }
    works(&mut login(&[
        "--sasl.kerberos-auth-type=keytabAuth",
        "--sasl.keytab-path",
        &keytab,
    ]));
    works(&mut login(&["--sasl.password", PASSWORD]));
    is_told(
        &mut login(&["--sasl.password=wrong-secret"]),
        "no Kerberos ticket",
    );
}

/// The message is in `/readyz`, and is the log's only warning.
#[track_caller]
pub fn is_told(command: &mut Command, message: &str) -> Lagtail {
    let lagtail = Lagtail::start(command);
    until(
        || lagtail.get("/readyz"),
        |(status, reason)| *status == 503 && reason.contains(message),
    );
    let log = lagtail.process.log();
    let warnings: Vec<_> = log
        .lines()
        .filter(|line| line.contains("level=warn"))
        .collect();
    assert!(
        matches!(warnings[..], [only] if only.contains(message)),
        "{warnings:#?}"
    );
    assert_discreet(&lagtail, &["wrong-secret"]);
    lagtail
}

#[test]
fn each_mistake_gets_one_clear_message() {
    let wrong = [
        "--sasl.enabled",
        "--sasl.mechanism=scram-sha256",
        "--sasl.username=admin",
        "--sasl.password=wrong-secret",
    ];
    is_told(&mut talkative("SASL", &wrong), "refused the login");
    is_told(&mut talkative("SASL", &[]), "add --sasl.enabled");
    is_told(
        &mut talkative(
            "TLS",
            &["--tls.enabled", "--tls.ca-file", &pem("stranger.crt")],
        ),
        "unknown CA",
    );
    is_told(&mut talkative("TLS", &[]), "add --tls.enabled");
    is_told(
        &mut talkative("MTLS", &["--tls.enabled", "--tls.ca-file", &pem("ca.crt")]),
        "client certificate",
    );
    is_told(
        &mut talkative("SASL", &["--tls.enabled"]),
        "leave out --tls.enabled",
    );
    is_told(
        &mut talkative("ASTRAY", &[]),
        "the address that it advertises",
    );
}
