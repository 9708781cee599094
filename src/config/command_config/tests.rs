use crate::config::{Config, Flags};
use crate::kafka::{Connection, Login, OAuthClient};

const PLAIN: &str = "org.apache.kafka.common.security.plain.PlainLoginModule required";
const OAUTH: &str = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required";

fn load(file: impl AsRef<[u8]>, flags: &[(&'static str, &str)]) -> Result<Config, String> {
    let path = harness::scratch().join("client.properties");
    std::fs::write(&path, file).unwrap();
    let name = path.display().to_string();
    let flags = flags.iter().copied().chain([("command-config", &*name)]);
    let flags: Flags = flags
        .map(|(flag, value)| (flag, vec![value.into()]))
        .collect();
    Config::load(flags, |_| None, None).map_err(|errors| errors.join("\n").replace(&name, "file"))
}

fn connection(file: impl AsRef<[u8]>) -> Connection {
    load(file, &[]).unwrap().clusters.remove(0).connection
}

fn with_login_module(text: &str) -> String {
    format!("security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.jaas.config={text}\n")
}

#[track_caller]
fn password_login(connection: &Connection) -> [String; 3] {
    let Some(Login::Password {
        mechanism,
        user,
        password,
    }) = &connection.login
    else {
        panic!("expected a password")
    };
    [
        mechanism.to_string(),
        user.clone(),
        password.reveal().unwrap(),
    ]
}

#[test]
fn a_java_file_reads_the_same_however_it_was_saved() {
    let text = format!(
        "# Comment\nbootstrap.servers = a:9092, b:9092 \nsecurity.protocol: sasl_ssl\n\
         sasl.mechanism PLAIN\nsasl.jaas.config={PLAIN} \\\n  username='me' \\\n  \
         password=\"sésame\";"
    );
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let files = [
        text.clone().into_bytes(),
        text.replace('é', r"\u00e9").into_bytes(),
        text.chars().map(|letter| letter as u8).collect(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into_bytes(),
    ];
    for file in files {
        let connection = connection(file);
        assert_eq!(connection.servers, ["a:9092", "b:9092"]);
        assert_eq!(password_login(&connection), ["PLAIN", "me", "sésame"]);
        assert!(connection.tls.is_some());
    }
}

#[test]
fn a_password_is_unescaped_as_its_own_client_would() {
    let java = with_login_module(&format!(
        r#"{PLAIN} username=me password="a\\"b\\\\c; d=e";"#
    ));
    assert_eq!(password_login(&connection(java))[2], r#"a"b\c; d=e"#);

    let librdkafka = "security.protocol=sasl_plaintext\nsasl.mechanisms=SCRAM-SHA-512\n\
                      sasl.password=a\\u\\\nsasl.username=me";
    assert_eq!(
        password_login(&connection(librdkafka)),
        ["SCRAM-SHA-512", "me", r"a\u\"]
    );
}

#[test]
fn confluent_cloud_s_oauth_is_the_same_from_java_and_from_librdkafka() {
    let common = "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n\
                  sasl.oauthbearer.token.endpoint.url=https://login.example/token\n";
    let java = format!(
        "sasl.login.callback.handler.class=a.b.OAuthBearerLoginCallbackHandler\n\
         sasl.jaas.config={OAUTH} clientId='me' clientSecret='sesame' scope='lag' \
         extension_logicalCluster='lkc-1' extension_identityPoolId='pool-2';"
    );
    let librdkafka = "sasl.oauthbearer.method=oidc\nsasl.oauthbearer.client.id=me\n\
                      sasl.oauthbearer.client.secret=sesame\nsasl.oauthbearer.scope=lag\n\
                      sasl.oauthbearer.extensions=logicalCluster=lkc-1,identityPoolId=pool-2";
    for own in [&java, librdkafka] {
        let connection = connection(format!("{common}{own}"));
        let Some(Login::OAuthClient(OAuthClient {
            url,
            id,
            secret,
            scopes,
            ..
        })) = connection.login
        else {
            panic!("expected OAuth")
        };
        assert_eq!(
            [url, id, secret.reveal().unwrap(), scopes.concat()],
            ["https://login.example/token", "me", "sesame", "lag"]
        );
        let expected = [("logicalCluster", "lkc-1"), ("identityPoolId", "pool-2")];
        assert_eq!(
            connection.sasl_extensions,
            expected.map(|(key, value)| (key.into(), value.into()))
        );
    }
}

#[test]
fn both_of_msk_s_forms_are_iam_in_the_broker_s_region() {
    let common = "bootstrap.servers=b-1.demo.c2.kafka.eu-west-1.amazonaws.com:9098\n\
                  security.protocol=SASL_SSL\n";
    let forms = [
        "sasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=a.b.IAMLoginModule required;\n\
         sasl.client.callback.handler.class=a.b.IAMClientCallbackHandler"
            .to_owned(),
        format!(
            "sasl.mechanism=OAUTHBEARER\nsasl.jaas.config={OAUTH};\n\
             sasl.login.callback.handler.class=a.b.IAMOAuthBearerLoginCallbackHandler"
        ),
    ];
    for form in forms {
        let login = connection(format!("{common}{form}")).login;
        assert!(matches!(login, Some(Login::AwsIam { region }) if region == "eu-west-1"));
    }
}

#[test]
fn lagtail_s_own_settings_beat_the_file() {
    let file = with_login_module(&format!("{PLAIN} username=me password=old;"));
    let flags = [("sasl.password", "new"), ("tls.enabled", "false")];
    let connection = load(file, &flags).unwrap().clusters.remove(0).connection;
    assert_eq!(password_login(&connection), ["PLAIN", "me", "new"]);
    assert!(connection.tls.is_none());
}

#[test]
fn keys_that_do_not_matter_get_one_note() {
    let file = "group.id=billing\nfetch.max.bytes=1\nclient.id=watcher\nhunter2\n\
                sasl.login.refresh.window.factor=0.8\nssl.endpoint.identification.algorithm=";
    let config = load(file, &[]).unwrap();
    let [note] = &config.notes[..] else {
        panic!("{:?}", config.notes)
    };
    let ignored = "fetch.max.bytes, group.id, line 4, sasl.login.refresh.window.factor";
    assert!(note.ends_with(ignored), "{note}");
    let passed_on = [
        ("ssl.endpoint.identification.algorithm", "none"),
        ("client.id", "watcher"),
    ];
    assert_eq!(
        config.clusters[0].connection.properties,
        passed_on.map(|(key, value)| (key.into(), value.into()))
    );
}

#[test]
fn keys_that_matter_and_cannot_be_honoured_are_refused_by_name() {
    let cases = [
        (
            "security.protocol=TLS".into(),
            "file:1: security.protocol: expected PLAINTEXT",
        ),
        (
            "\nssl.engine.factory.class=a.B".into(),
            "file:2: ssl.engine.factory.class: lagtail cannot",
        ),
        (
            "config.providers=vault".into(),
            "config.providers: lagtail cannot",
        ),
        (
            "ssl.keystore.type=PKCS11".into(),
            "ssl.keystore.type: lagtail reads only",
        ),
        (
            "ssl.enabled.protocols=TLSv1.3".into(),
            "cannot rule out TLSv1.2",
        ),
        (
            "ssl.cipher.suites=TLS_AES_256_GCM_SHA384".into(),
            "by Java's names",
        ),
        (
            "sasl.login.callback.handler.class=a.Own".into(),
            "the Java class Own",
        ),
        (
            "security.protocol=SSL\nssl.truststore.location=/no/such.jks".into(),
            "file:2: ssl.truststore.location: cannot read /no/such.jks",
        ),
        (
            r"ssl.key.password=hunter2\uhunter2".into(),
            "file:1: a \\u is not followed",
        ),
        (
            with_login_module("a.LdapLoginModule required;"),
            "the login module LdapLoginModule",
        ),
        (
            with_login_module(&format!("{PLAIN} awsRoleArn='hunter2';")),
            "the option awsRoleArn",
        ),
        (
            with_login_module(&format!("{PLAIN} username='me'\n password='hunter2';")),
            "must end in a backslash",
        ),
    ];
    for (file, cause) in cases {
        let errors = load(&file, &[]).err().unwrap_or_default();
        assert!(
            errors.contains(cause) && !errors.contains("hunter2"),
            "{file}: {errors}"
        );
    }
}
