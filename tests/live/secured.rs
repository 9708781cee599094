//! A broker with ACLs and every kind of login, and the certificates and the KDC that go with it.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use crate::support::*;

pub const PASSWORD: &str = "hunter2-secret";

static CERTIFICATES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = scratch();
    let issued = [
        ("ca", None),
        ("stranger", None),
        ("intermediate", Some("ca")),
        ("server", Some("intermediate")),
        ("alice", Some("ca")),
        ("bob", Some("ca")),
        ("carol", Some("ca")),
        ("dave", Some("intermediate")),
    ];
    for (name, issuer) in issued {
        let signer = issuer
            .map(|issuer| format!("-CA {issuer}.crt -CAkey {issuer}.key"))
            .unwrap_or_default();
        let arguments = format!(
            "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name} -addext \
             subjectAltName=IP:127.0.0.1,DNS:localhost -keyout {name}.key -out {name}.crt {signer}"
        );
        output(
            Command::new("openssl")
                .args(arguments.split_whitespace())
                .current_dir(&folder),
        );
    }
    let join = |names: &[&str]| {
        names
            .iter()
            .flat_map(|name| std::fs::read(folder.join(name)).unwrap())
            .collect::<Vec<_>>()
    };
    std::fs::write(
        folder.join("chain.crt"),
        join(&["server.crt", "intermediate.crt"]),
    )
    .unwrap();
    std::fs::write(
        folder.join("keystore.pem"),
        join(&["server.key", "chain.crt"]),
    )
    .unwrap();
    folder
});

pub fn pem(name: &str) -> String {
    CERTIFICATES.join(name).display().to_string()
}

pub struct Secured {
    pub kafka: Kafka,
    /// Holds krb5.conf and admin.keytab.
    pub kerberos: PathBuf,
    _kdc: Process,
}

impl Secured {
    pub fn address(&self, listener: &str) -> String {
        format!(
            "127.0.0.1:{}",
            self.kafka
                .spec
                .listeners
                .iter()
                .find(|(name, ..)| *name == listener)
                .unwrap()
                .2
        )
    }

    pub fn set_password(&self, user: &str, mechanism: &str, password: &str) {
        self.kafka.call(
            "admin.setPassword",
            json!({"user": user, "mechanism": mechanism, "password": password}),
        );
    }

    /// lagtail's command for a new user who has only these rights: an operation, a kind of resource
    /// and its name.
    pub fn user(&self, user: &str, rights: &[[&str; 3]]) -> impl Fn(&[&str]) -> Command + use<> {
        self.set_password(user, "SCRAM-SHA-256", PASSWORD);
        for [operation, kind, name] in rights.iter() {
            self.kafka.grant(user, operation, kind, name);
        }
        let address = self.address("SASL");
        let user = user.to_owned();
        move |flags| {
            let mut command = command(&address, flags);
            command
                .args([
                    "--sasl.enabled",
                    "--sasl.mechanism=scram-sha256",
                    "--sasl.username",
                    &user,
                ])
                .env("SASL_USER_PASSWORD", PASSWORD);
            command
        }
    }
}

fn start_kdc(folder: &std::path::Path) -> Process {
    let port = free_port();
    let path = folder.display();
    let config = format!(
        "[libdefaults]
default_realm = LAGTAIL.TEST
dns_lookup_kdc = false
dns_lookup_realm = false
rdns = false
dns_canonicalize_hostname = false
udp_preference_limit = 1
[realms]
LAGTAIL.TEST = {{
kdc = 127.0.0.1:{port}
kdc_listen = 127.0.0.1:{port}
kdc_tcp_listen = 127.0.0.1:{port}
database_name = {path}/principals
key_stash_file = {path}/stash
}}
"
    );
    std::fs::write(folder.join("krb5.conf"), config).unwrap();
    let tool = |name: &str| {
        let mut tool = Command::new(name);
        tool.env("PATH", std::env::var("PATH").unwrap() + ":/usr/sbin")
            .current_dir(folder);
        tool.env("KRB5_CONFIG", folder.join("krb5.conf"))
            .env("KRB5_KDC_PROFILE", folder.join("krb5.conf"));
        tool
    };
    output(tool("kdb5_util").args(["create", "-s", "-P", "master"]));
    let add_admin = format!("addprinc -pw {PASSWORD} admin");
    for query in [
        "addprinc -randkey kafka/127.0.0.1",
        "ktadd -k kafka.keytab kafka/127.0.0.1",
        &add_admin,
        "ktadd -norandkey -k admin.keytab admin",
    ] {
        output(tool("kadmin.local").args(["-p", "harness", "-q", query]));
    }
    Process::start(tool("krb5kdc").arg("-n"))
}

pub fn secured() -> &'static Secured {
    static SECURED: LazyLock<Secured> = LazyLock::new(|| {
        let kerberos = scratch();
        let _kdc = start_kdc(&kerberos);
        let folder = kerberos.display();
        let keystore = pem("keystore.pem");
        let ca = pem("ca.crt");
        let module = "org.apache.kafka.common.security";
        let settings = format!(
            "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
             super.users=User:ANONYMOUS;User:admin
             offsets.topic.num.partitions=5
             connections.max.reauth.ms=4000
             ssl.keystore.type=PEM
             ssl.keystore.location={keystore}
             ssl.truststore.type=PEM
             ssl.truststore.location={ca}
             listener.name.mtls.ssl.client.auth=required
             sasl.enabled.mechanisms=PLAIN
             sasl.kerberos.service.name=kafka
             listener.name.sasl.sasl.enabled.mechanisms=SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER,GSSAPI
             listener.name.sasl.scram-sha-256.sasl.jaas.config={module}.scram.ScramLoginModule \
             required;
             listener.name.sasl.scram-sha-512.sasl.jaas.config={module}.scram.ScramLoginModule \
             required;
             listener.name.sasl.oauthbearer.sasl.jaas.config={module}.oauthbearer.OAuthBearerLoginModule required \
               unsecuredLoginStringClaim_sub=\"broker\" unsecuredValidatorRequiredScope=\"lag\";
             listener.name.sasl.gssapi.sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required \
               useKeyTab=true storeKey=true isInitiator=false keyTab=\"{folder}/kafka.keytab\" \
               principal=\"kafka/127.0.0.1@LAGTAIL.TEST\";
             listener.name.both.plain.sasl.jaas.config={module}.plain.PlainLoginModule required \
             user_admin=\"{PASSWORD}\";
             listener.name.cloud.sasl.enabled.mechanisms=OAUTHBEARER
             listener.name.cloud.oauthbearer.sasl.server.callback.handler.class=ExtensionsValidator
             listener.name.cloud.oauthbearer.sasl.jaas.config={module}.oauthbearer.OAuthBearerLoginModule required \
               unsecuredLoginStringClaim_sub=\"broker\";
             listener.name.managed.sasl.enabled.mechanisms=OAUTHBEARER
             listener.name.managed.oauthbearer.sasl.server.callback.handler.class=CloudTokenValidator
             listener.name.managed.oauthbearer.sasl.jaas.config={module}.oauthbearer.OAuthBearerLoginModule required \
               unsecuredLoginStringClaim_sub=\"broker\";
             listener.name.iam.sasl.enabled.mechanisms=OAUTHBEARER
             listener.name.iam.oauthbearer.sasl.server.callback.handler.class=IamValidator
             listener.name.iam.oauthbearer.sasl.jaas.config={module}.oauthbearer.OAuthBearerLoginModule required \
               unsecuredLoginStringClaim_sub=\"broker\";"
        );
        let kinds = [
            ("TLS", "SSL"),
            ("MTLS", "SSL"),
            ("SASL", "SASL_PLAINTEXT"),
            ("BOTH", "SASL_SSL"),
            ("MANAGED", "SASL_SSL"),
            ("IAM", "SASL_PLAINTEXT"),
            ("CLOUD", "SASL_PLAINTEXT"),
        ];
        let mut listeners: Vec<_> = kinds
            .into_iter()
            .map(|(name, protocol)| (name, protocol, free_port()))
            .map(|(name, protocol, port)| (name, protocol, port, port))
            .collect();
        listeners.push(("ASTRAY", "PLAINTEXT", free_port(), free_port()));
        let jvm_options = vec![format!("-Djava.security.krb5.conf={folder}/krb5.conf")];
        let kafka = with_offsets_topic(Kafka::start(Spec {
            settings,
            listeners,
            jvm_options,
            ..Spec::default()
        }));
        Secured {
            kafka,
            kerberos,
            _kdc,
        }
    });
    &SECURED
}
