//! The properties files and the key stores that teams already have.

use std::path::Path;
use std::process::Command;

use crate::logins::{assert_follows, grant_to_the_client, is_told, works};
use crate::secured::{PASSWORD, pem, secured};
use crate::support::*;
use crate::token_server;

const MODULES: &str = "org.apache.kafka.common.security";

fn run_tool(line: &str) {
    let words: Vec<_> = line.split_whitespace().collect();
    output(Command::new(words[0]).args(&words[1..]));
}

fn new_path() -> String {
    scratch().join("store").display().to_string()
}

fn trust_store(kind: &str) -> String {
    let (path, ca) = (new_path(), pem("ca.crt"));
    run_tool(&format!(
        "keytool -importcert -noprompt -file {ca} -storetype {kind} -keystore {path} -storepass \
         trusting"
    ));
    path
}

fn pkcs12_of(user: &str) -> String {
    let path = new_path();
    let [cert, key] = ["crt", "key"].map(|ending| pem(&format!("{user}.{ending}")));
    let issuer = pem("intermediate.crt");
    let chain = if user == "carol" {
        String::new()
    } else {
        format!("-certfile {issuer}")
    };
    run_tool(&format!(
        "openssl pkcs12 -export -in {cert} -inkey {key} {chain} -passout pass:{PASSWORD} -out \
         {path}"
    ));
    path
}

fn jks_of(user: &str) -> String {
    let (path, source) = (new_path(), pkcs12_of(user));
    run_tool(&format!(
        "keytool -importkeystore -srckeystore {source} -srcstorepass {PASSWORD} -destkeystore \
         {path} -deststoretype jks -deststorepass {PASSWORD}"
    ));
    path
}

/// With all the logging there is, and with nothing but what Kafka's own tools take.
fn with_file(listener: &str, file: &str) -> Command {
    let mut command = Lagtail::command(BINARY);
    command
        .args([
            "--bootstrap-server",
            &secured().address(listener),
            "--command-config",
            file,
        ])
        .args([
            "--log.level=debug",
            "--kafka.properties=debug=security,conf",
        ])
        .env("TMPDIR", scratch());
    command
}

#[track_caller]
fn works_for_kafkas_tool_and_for_lagtail(listener: &str, text: &str) -> Lagtail {
    let file = write(text);
    output(
        tools::java(LATEST)
            .arg("org.apache.kafka.tools.consumer.group.ConsumerGroupCommand")
            .args(["--bootstrap-server", &secured().address(listener)])
            .args(["--command-config", &file, "--list"]),
    );
    works(&mut with_file(listener, &file))
}

#[test]
fn a_java_file_with_a_password() {
    let store = trust_store("pkcs12");
    let lagtail = works_for_kafkas_tool_and_for_lagtail(
        "BOTH",
        &format!(
            "security.protocol=SASL_SSL\r\nsasl.mechanism=PLAIN\r\nrequest.timeout.ms=20000\r\n\
             sasl.jaas.config={MODULES}.plain.PlainLoginModule required \\\r\n  \
             username=\"admin\" password=\"{PASSWORD}\";\r\n\
             ssl.truststore.location={store}\r\nssl.truststore.password=trusting\r\n\
             ssl.truststore.type=PKCS12\r\n"
        ),
    );
    assert_has(
        lagtail.process.log(),
        &["have no effect: request.timeout.ms"],
    );
}

#[test]
fn a_java_file_with_stores_which_rotate() {
    let kafka = &secured().kafka;
    for user in ["CN=carol", "CN=dave"] {
        kafka.grant(user, "read", "topic", "*");
    }
    let inline = |name| {
        std::fs::read_to_string(pem(name))
            .unwrap()
            .replace('\n', " \\\n  ")
    };
    works_for_kafkas_tool_and_for_lagtail(
        "MTLS",
        &format!(
            "security.protocol=SSL\nssl.truststore.type=PEM\nssl.keystore.type=PEM\n\
             ssl.truststore.certificates={}\n\nssl.keystore.certificate.chain={}\n\n\
             ssl.keystore.key={}\n",
            inline("ca.crt"),
            inline("carol.crt"),
            inline("carol.key")
        ),
    );

    let (trusted, own) = (trust_store("jks"), jks_of("carol"));
    let lagtail = works_for_kafkas_tool_and_for_lagtail(
        "MTLS",
        &format!(
            "security.protocol=SSL\nssl.truststore.location={trusted}\n\
             ssl.keystore.location={own}\nssl.keystore.password={PASSWORD}\n"
        ),
    );
    // This one needs its issuer sent too.
    std::fs::copy(pkcs12_of("dave"), &own).unwrap();
    lagtail.process.logs("credentials changed on disk");
    let right = json!({"user": "CN=carol", "operation": "read", "kind": "topic", "name": "*"});
    kafka.call("admin.revoke", right);
    assert_follows(&lagtail, "stores");
    assert_eq!(
        Path::new(&own)
            .parent()
            .unwrap()
            .read_dir()
            .unwrap()
            .count(),
        1
    );
}

#[test]
fn a_java_file_with_a_keytab() {
    let [config, keytab] = ["krb5.conf", "admin.keytab"].map(|name| secured().kerberos.join(name));
    let file = write(format!(
        "security.protocol=SASL_PLAINTEXT\nsasl.kerberos.service.name=kafka\n\
         sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true \
         storeKey=true keyTab={keytab:?} principal=\"admin@LAGTAIL.TEST\";"
    ));
    let mut command = with_file("SASL", &file);
    if cfg!(feature = "kerberos") {
        works(command.env("KRB5_CONFIG", config));
    } else {
        assert_has(finish(&mut command).1, &["--features kerberos"]);
    }
}

#[test]
fn a_librdkafka_file() {
    let file = write(format!(
        "security.protocol=sasl_ssl\nsasl.mechanisms=PLAIN\nsasl.username=admin\n\
         sasl.password={PASSWORD}\nssl.ca.location={}\n",
        pem("ca.crt")
    ));
    output(Command::new("kcat").args(["-L", "-F", &file, "-b", &secured().address("BOTH")]));
    works(&mut with_file("BOTH", &file));
}

#[test]
fn a_store_that_cannot_be_opened_fails_the_check_and_the_daemon_says_why() {
    let store = jks_of("carol");
    let flags = [
        "--tls.enabled",
        "--tls.cert-file",
        &store,
        "--tls.store-password=wrong-secret",
    ];
    let cause =
        format!("--tls.cert-file: cannot use {store}: the password does not open this JKS store");
    let server = secured().address("MTLS");
    let outcome = finish(command(&server, &flags).arg("--config.check"));
    assert_eq!(outcome, (2, format!("error: {cause}\n")));
    is_told(&mut command(&server, &flags), &cause);
}

#[test]
fn lagtails_own_port_takes_a_store_too() {
    let store = jks_of("server");
    let flags = [
        "--server.tls.enabled",
        &format!("--server.tls.cert-file={store}"),
        &format!("--server.tls.key-file={store}"),
        &format!("--web.key-password-file={}", write(PASSWORD)),
    ];
    let lagtail = Lagtail::start(&mut command(&shared().bootstrap, &flags));
    let url = format!("https://{}/healthz", lagtail.address);
    let arguments = ["-sS", "--noproxy", "*", "--cacert", &pem("ca.crt"), &url];
    assert_eq!(output(Command::new("curl").args(arguments)), "ok");
}

#[test]
fn a_truststore_with_only_the_issuing_ca_and_no_mac() {
    let file = |ca: &str| {
        let (store, ca) = (new_path(), pem(ca));
        run_tool(&format!(
            "keytool -J-Dkeystore.pkcs12.macAlgorithm=NONE -importcert -noprompt -file {ca} \
             -keystore {store} -storepass trusting"
        ));
        format!(
            "security.protocol=SSL\nssl.truststore.location={store}\nssl.truststore.password=trusting"
        )
    };
    works_for_kafkas_tool_and_for_lagtail("TLS", &file("intermediate.crt"));
    // This one has the same root, and did not issue the broker's.
    is_told(
        &mut with_file("TLS", &write(file("alice.crt"))),
        "certificate",
    );
}

#[test]
fn strimzi_s_truststore_is_for_the_token_endpoint() {
    let server = token_server::serve_with_tls(grant_to_the_client);
    let login = |options: &str| {
        let file = write(format!(
            "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\n\
             sasl.jaas.config={MODULES}.oauthbearer.OAuthBearerLoginModule required \
             oauth.client.id=client oauth.client.secret=\"{PASSWORD}\" oauth.scope=\"lag more\" \
             oauth.token.endpoint.uri=\"https://{server}/token\" {options};"
        ));
        with_file("SASL", &file)
    };
    let store = trust_store("pkcs12");
    works(&mut login(&format!(
        "oauth.ssl.truststore.location=\"{store}\" oauth.ssl.truststore.password=trusting \
         oauth.ssl.truststore.type=PKCS12"
    )));
    let text = std::fs::read_to_string(pem("intermediate.crt"))
        .unwrap()
        .replace('\n', " ");
    works(&mut login(&format!(
        "oauth.ssl.truststore.certificates=\"{text}\""
    )));
    is_told(&mut login(""), "cannot reach the token server");
}
