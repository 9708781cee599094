//! lagtail's own port.

use std::io::Write;
use std::net::TcpStream;
use std::process::Command;

use crate::secured::pem;
use crate::support::*;

/// The status, 000 if there was no reply, and the headers and body.
pub fn curl(url: &str, arguments: &[&str]) -> (String, String) {
    let mut curl = Command::new("curl");
    curl.args([
        "-si",
        "--noproxy",
        "*",
        "-m",
        "30",
        "-w",
        "\n%{http_code}",
        "--cacert",
        &pem("ca.crt"),
        url,
    ]);
    let text = finish(curl.args(arguments)).1;
    text.rsplit_once('\n')
        .map(|(body, status)| (status.into(), body.into()))
        .unwrap()
}

#[test]
fn tls_client_certificates_and_basic_auth_follow_the_toolkit_file() {
    let config = |password: &str| {
        let tls = json!({
            "cert_file": pem("chain.crt"),
            "key_file": pem("server.key"),
            "client_ca_file": pem("ca.crt"),
            "client_auth_type": "RequireAndVerifyClientCert",
        });
        let headers = json!({"headers": {"X-Frame-Options": "deny"}});
        json!({
            "tls_server_config": tls,
            "http_server_config": headers,
            "basic_auth_users": {"scraper": bcrypt::hash(password, 4).unwrap()},
        })
        .to_string()
    };
    let file = write(config("first"));
    let lagtail = Lagtail::start(&mut command(
        &shared().bootstrap,
        &["--web.config.file", &file, "--group=first"],
    ));
    let url = format!("https://{}/metrics", lagtail.address);
    let ask = |who: &str, login: &str| {
        curl(
            &url,
            &[
                "--cert",
                &pem(&format!("{who}.crt")),
                "--key",
                &pem(&format!("{who}.key")),
                "-u",
                login,
            ],
        )
    };
    assert_has(
        ask("alice", "scraper:first").1,
        &["lagtail_build_info", "x-frame-options: deny"],
    );
    let refused = [
        ask("alice", "scraper:wrong"),
        ask("alice", "other:first"),
        ask("stranger", "scraper:first"),
        curl(&url, &[]),
        curl(&lagtail.url, &[]),
    ];
    assert_eq!(
        refused.map(|(status, _)| status),
        ["401", "401", "000", "000", "000"]
    );
    std::fs::write(&file, config("second")).unwrap();
    until(
        || ask("alice", "scraper:second").0,
        |status| status == "200",
    );
    assert_eq!(ask("alice", "scraper:first").0, "401");
    std::fs::write(&file, "").unwrap();
    until(
        || {
            assert_eq!(ask("alice", "scraper:first").0, "401");
            lagtail.process.log()
        },
        |log| log.contains("needs a restart"),
    );
}

#[test]
fn kafka_exporters_flags_keep_their_meaning() {
    let cert = format!("--server.tls.cert-file={}", pem("chain.crt"));
    let key = format!("--server.tls.key-file={}", pem("server.key"));
    let own = "--server.tls.enabled --no-server.tls.mutual-auth-enabled --web.telemetry-path=/m \
               --kafka.labels=cluster=main,zone=a --group.filter=^first$ \
        --topic.filter=^first$ --offset.show-all --sasl.handshake --no-sasl.enabled \
        --no-kafka.allow-auto-topic-creation --no-use.consumelag.zookeeper \
        --refresh.metadata=30s --concurrent.enable --topic.workers=100 --group.workers=100 \
        --group.metrics.timeout=5m --sasl.disable-PA-FX-FAST \
        --zookeeper.server=localhost:2181 --log.level=info --log.format=logfmt";
    let lagtail =
        Lagtail::start(command(&shared().bootstrap, &[&cert, &key]).args(own.split_whitespace()));
    let series = r#"kafka_consumergroup_lag{cluster="main",zone="a",consumergroup="first",topic="first",partition="0"} 0"#;
    let (_, reply) = until(
        || curl(&format!("https://{}/m", lagtail.address), &["--compressed"]),
        |(_, reply)| reply.contains(series),
    );
    assert_has(
        reply,
        &["content-encoding: gzip", "process_resident_memory_bytes"],
    );
    assert_eq!(lagtail.process.log().matches("has no effect").count(), 6);

    let refused = [
        "--sasl.enabled",
        "--no-sasl.handshake",
        "--tls.server-name=kafka",
        "--kafka.allow-auto-topic-creation",
    ];
    let (status, text) = finish(&mut command(&shared().bootstrap, &refused));
    assert_has(
        &text,
        &[
            "--sasl.handshake",
            "--tls.server-name",
            "--kafka.allow-auto-topic-creation",
        ],
    );
    let [short, long] = ["-h", "--help"].map(|flag| {
        finish(Command::new(BINARY).arg(flag))
            .1
            .contains("--topic.workers")
    });
    assert_eq!((status, short, long), (2, false, true));
}

#[test]
fn idle_and_slow_clients_do_not_starve_a_scrape() {
    let lagtail = watch(shared(), "first", &[]);
    let requests = [
        "",
        "GET /metrics HTTP/1.1\r\nHost: x",
        &"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n".repeat(20),
    ];
    let _clients: Vec<_> = (0..600)
        .map(|number| {
            let mut client = TcpStream::connect(&lagtail.address).unwrap();
            client.write_all(requests[number % 3].as_bytes()).unwrap();
            client
        })
        .collect();
    assert_eq!(lagtail.scrape().get("lag", &["first"]), Some(0.0));
}

#[test]
fn ciphers_curves_and_http2_follow_the_toolkit_file() {
    const AES_128: &str = "ECDHE-RSA-AES128-GCM-SHA256";
    const AES_256: &str = "ECDHE-RSA-AES256-GCM-SHA384";
    let start = |prefers_its_own: bool, http2: bool| {
        let tls = json!({
            "cert_file": pem("chain.crt"),
            "key_file": pem("server.key"),
            "cipher_suites": ["TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"],
            "prefer_server_cipher_suites": prefers_its_own,
            "curve_preferences": ["CurveP384"],
        });
        let file = json!({"tls_server_config": tls, "http_server_config": {"http2": http2}});
        let flags = [
            "--web.config.file",
            &write(file.to_string()),
            "--group=first",
        ];
        Lagtail::start(&mut command(&shared().bootstrap, &flags))
    };
    for (is_on, cipher, protocol) in [
        (true, AES_256, "HTTP/2 200"),
        (false, AES_128, "HTTP/1.1 200"),
    ] {
        let lagtail = start(is_on, is_on);
        let url = format!("https://{}/metrics", lagtail.address);
        assert_has(curl(&url, &[]).1, &[protocol, "lagtail_build_info"]);
        let ask = |offered: &str| curl(&url, &["--tls-max", "1.2", "--ciphers", offered]).0;
        assert_eq!(
            [ask(AES_128), ask("ECDHE-RSA-CHACHA20-POLY1305")],
            ["200", "000"]
        );
        assert_eq!(curl(&url, &["--curves", "X25519"]).0, "000");

        let mut client = Command::new("openssl");
        client
            .args(["s_client", "-tls1_2", "-connect", &lagtail.address])
            .args(["-cipher", &format!("{AES_128}:{AES_256}")]);
        assert_has(finish(&mut client).1, &[&format!("Cipher is {cipher}")]);
    }

    let weak = write("tls_server_config: {cipher_suites: [TLS_RSA_WITH_RC4_128_SHA]}");
    let checked = finish(&mut command(
        "localhost",
        &["--config.check", "--web.config.file", &weak],
    ));
    assert_has(checked.1, &["cipher_suites", "TLS_RSA_WITH_RC4_128_SHA"]);
}
