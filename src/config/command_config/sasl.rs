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
/// MSK's way of signing in with IAM under the OAUTHBEARER mechanism.
const IAM_CLASS: &str = "IAMOAuthBearerLoginCallbackHandler";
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
        let uses_iam = self.read_classes();
        match mechanism {
            Some(entry) if uses_iam || entry.value == "AWS_MSK_IAM" => {
                self.set(&SASL_MECHANISM, entry.with_value("awsiam"))
            }
            Some(entry) => self.set(&SASL_MECHANISM, entry),
            None => {}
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

    /// Returns whether they call for MSK IAM.
    fn read_classes(&mut self) -> bool {
        let keys = [
            "sasl.login.callback.handler.class",
            "sasl.client.callback.handler.class",
            "sasl.oauthbearer.jwt.retriever.class",
        ];
        let mut uses_iam = false;
        for key in keys {
            let Some(entry) = self.take(&[key]) else {
                continue;
            };
            let class = entry.value.rsplit('.').next().unwrap_or_default();
            if class == IAM_CLASS {
                uses_iam = true;
            } else if !USUAL_CLASSES.contains(&class) {
                self.refuse(
                    &entry,
                    &format!("lagtail cannot run the Java class {class}"),
                );
            }
        }
        uses_iam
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
