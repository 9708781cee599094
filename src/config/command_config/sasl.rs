//! The keys for signing in.

use super::{Entry, Translator, jaas};
use crate::config::settings::*;

/// Classes that do what lagtail does unasked, without their packages.
const USUAL_CLASSES: [&str; 6] = [
    "OAuthBearerLoginCallbackHandler",
    "JaasClientOauthLoginCallbackHandler",
    "IAMClientCallbackHandler",
    "ClientCredentialsJwtRetriever",
    "DefaultJwtRetriever",
    "FileJwtRetriever",
];
/// Classes that sign in to a cloud under the OAUTHBEARER mechanism, with lagtail's name for each.
const CLOUD_CLASSES: [(&str, &str); 2] = [
    ("IAMOAuthBearerLoginCallbackHandler", "awsiam"),
    ("GcpLoginCallbackHandler", "gcp"),
];
const MODULES: [&str; 5] = [
    "PlainLoginModule",
    "ScramLoginModule",
    "OAuthBearerLoginModule",
    "IAMLoginModule",
    "Krb5LoginModule",
];
/// A login module's options that change nothing of who signs in.
const HARMLESS_OPTIONS: [&str; 12] = [
    "awsDebugCreds",
    "awsMaxBackOffTimeMs",
    "awsMaxRetries",
    "client",
    "debug",
    "doNotPrompt",
    "isInitiator",
    "refreshKrb5Config",
    "renewTGT",
    "renewTicket",
    "storeKey",
    "useTicketCache",
];

impl Translator {
    /// `protocol` is the entry that calls for SASL, if one does.
    pub(super) fn read_sasl(&mut self, protocol: Option<Entry>) {
        // Both Java and librdkafka default to Kerberos.
        let mechanism = self
            .take(&["sasl.mechanism", "sasl.mechanisms"])
            .or(protocol.map(|entry| entry.with_value("GSSAPI")));
        let cloud = self.read_classes();
        if let Some(entry) = mechanism {
            let cloud = cloud.or((entry.value == "AWS_MSK_IAM").then_some("awsiam"));
            self.set(
                &SASL_MECHANISM,
                entry.with_value(cloud.unwrap_or(&entry.value)),
            );
        }
        if let Some(entry) = self.take(&["sasl.jaas.config"]) {
            self.read_login_module(&entry);
        }

        let user_keys = [
            "sasl.username",
            "sasl.kerberos.principal",
            "sasl.oauthbearer.client.id",
            "sasl.oauthbearer.client.credentials.client.id",
        ];
        let password_keys = [
            "sasl.password",
            "sasl.oauthbearer.client.secret",
            "sasl.oauthbearer.client.credentials.client.secret",
        ];
        self.copy(&user_keys, &SASL_USERNAME);
        self.copy(&password_keys, &SASL_PASSWORD);
        self.copy(&["sasl.kerberos.service.name"], &SASL_SERVICE_NAME);
        self.copy(&["sasl.oauthbearer.scope"], &SASL_OAUTHBEARER_SCOPES);
        self.copy(
            &["sasl.oauthbearer.extensions"],
            &SASL_OAUTHBEARER_EXTENSIONS,
        );
        if let Some(entry) = self.take(&["sasl.kerberos.keytab"]) {
            self.use_keytab(entry);
        }
        if let Some(entry) = self.take(&["sasl.oauthbearer.token.endpoint.url"]) {
            self.use_token_source(entry);
        }
        self.take(&["sasl.oauthbearer.method"]);
    }

    /// Returns the cloud's mechanism, if they call for one.
    fn read_classes(&mut self) -> Option<&'static str> {
        let keys = [
            "sasl.login.callback.handler.class",
            "sasl.client.callback.handler.class",
            "sasl.oauthbearer.jwt.retriever.class",
        ];
        let mut cloud = None;
        for key in keys {
            let Some(entry) = self.take(&[key]) else {
                continue;
            };
            let class = entry.value.rsplit('.').next().unwrap_or_default();
            if let Some(&(_, mechanism)) = CLOUD_CLASSES.iter().find(|(name, _)| *name == class) {
                cloud = Some(mechanism);
            } else if !USUAL_CLASSES.contains(&class) {
                self.refuse(
                    &entry,
                    &format!("lagtail cannot run the Java class {class}"),
                );
            }
        }
        cloud
    }

    fn read_login_module(&mut self, entry: &Entry) {
        let module = match jaas::parse(&entry.value) {
            Ok(module) => module,
            Err(why) => return self.refuse(entry, why),
        };
        if !MODULES.contains(&module.class.as_str()) {
            let why = format!("lagtail cannot run the login module {}", module.class);
            return self.refuse(entry, &why);
        }

        let is_off = |(key, value): &(String, String)| key == "useKeyTab" && value == "false";
        let may_use_keytab = !module.options.iter().any(is_off);
        for (key, value) in &module.options {
            let given = entry.with_value(value);
            if let Some(name) = key.strip_prefix("extension_") {
                let pair = format!("{name}={value}");
                self.set(&SASL_OAUTHBEARER_EXTENSIONS, entry.with_value(&pair));
                continue;
            }
            match key.as_str() {
                "username" | "principal" | "clientId" | "oauth.client.id" => {
                    self.set(&SASL_USERNAME, given)
                }
                "password" | "clientSecret" | "oauth.client.secret" => {
                    self.set(&SASL_PASSWORD, given)
                }
                "scope" | "oauth.scope" => self.set(&SASL_OAUTHBEARER_SCOPES, given),
                "oauth.token.endpoint.uri" => self.use_token_source(given),
                "oauth.access.token.location" => self.set(&SASL_OAUTHBEARER_TOKEN_FILE, given),
                // In a login module, Kafka's own keys too are about the token endpoint.
                "oauth.ssl.truststore.location" | "ssl.truststore.location" => {
                    self.set(&SASL_OAUTHBEARER_CA_FILE, given)
                }
                "oauth.ssl.truststore.password" | "ssl.truststore.password" => {
                    self.set(&SASL_OAUTHBEARER_CA_PASSWORD, given)
                }
                "oauth.ssl.truststore.certificates" | "ssl.truststore.certificates" => {
                    self.set(&SASL_OAUTHBEARER_CA_PEM, given)
                }
                // A store's format is told by its content.
                "oauth.ssl.truststore.type" | "ssl.truststore.type" => {}
                "serviceName" => self.set(&SASL_SERVICE_NAME, given),
                "keyTab" if may_use_keytab => self.use_keytab(given),
                "keyTab" | "useKeyTab" => {}
                key if HARMLESS_OPTIONS.contains(&key) => {}
                key => self.refuse(entry, &format!("lagtail cannot honour the option {key}")),
            }
        }
    }

    fn use_keytab(&mut self, path: Entry) {
        self.set(&SASL_KERBEROS_AUTH_TYPE, path.with_value("keytabAuth"));
        self.set(&SASL_KEYTAB_PATH, path);
    }

    fn use_token_source(&mut self, url: Entry) {
        match url.value.strip_prefix("file:") {
            Some(path) => {
                let path = path.strip_prefix("//").unwrap_or(path);
                self.set(&SASL_OAUTHBEARER_TOKEN_FILE, url.with_value(path));
            }
            None => self.set(&SASL_OAUTHBEARER_TOKEN_URL, url),
        }
    }
}
