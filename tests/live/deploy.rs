//! What is in deploy/: the chart and manifests on a real kube-apiserver, and the image's root.

use std::path::Path;
use std::process::Command;

use crate::secured::{PASSWORD, pem, secured};
use crate::support::*;

fn tool(name: &str, arguments: &str) -> Command {
    let mut command = Command::new(name);
    command
        .args(arguments.split_whitespace())
        .current_dir(repository().join("deploy"));
    command
}

struct Kubernetes {
    config: String,
    _processes: [Process; 2],
}

impl Kubernetes {
    fn start() -> Self {
        let folder = scratch().display().to_string();
        let [client, peer, port] = [(); 3].map(|()| free_port());
        let etcd = format!("http://127.0.0.1:{client}");
        let peer = format!("http://127.0.0.1:{peer}");
        let store = format!(
            "--data-dir={folder} --listen-client-urls={etcd} --advertise-client-urls={etcd} \
             --listen-peer-urls={peer} \
             --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
        );
        let key = pem("server.key");
        let tokens = write("made-up,tester,1,system:masters");
        let server = format!(
            "--etcd-servers={etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
             --endpoint-reconciler-type=none --secure-port={port} \
             --tls-cert-file={} --tls-private-key-file={key} --token-auth-file={tokens} \
             --service-cluster-ip-range=10.0.0.0/24 \
             --service-account-key-file={key} --service-account-signing-key-file={key} \
             --service-account-issuer=lagtail",
            pem("chain.crt")
        );
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "it",
            "clusters": [{"name": "it", "cluster": {"server": format!("https://127.0.0.1:{port}"), "certificate-authority": pem("ca.crt")}}],
            "users": [{"name": "it", "user": {"token": "made-up"}}],
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        });
        let _processes = [
            Process::start(&mut tool("etcd", &store)),
            Process::start(&mut tool("kube-apiserver", &server)),
        ];
        let cluster = Self {
            config: write(config.to_string()),
            _processes,
        };
        let enforce = "label namespace default pod-security.kubernetes.io/enforce=restricted";
        until(
            || finish(&mut cluster.run("kubectl", enforce)),
            |(status, _)| *status == 0,
        );
        output(&mut cluster.run("kubectl", "create serviceaccount default"));
        // Stand-ins for the Prometheus Operator's, which accept any fields.
        for kind in ["ServiceMonitor", "PodMonitor", "PrometheusRule"] {
            let plural = kind.to_lowercase() + "s";
            let schema = json!({
                "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
            });
            let definition = json!({
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": "CustomResourceDefinition",
                "metadata": {"name": format!("{plural}.monitoring.coreos.com")},
                "spec": {"group": "monitoring.coreos.com", "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
                    "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}]},
            });
            output(&mut cluster.run(
                "kubectl",
                &format!("apply -f {}", write(definition.to_string())),
            ));
        }
        output(&mut cluster.run("kubectl", "wait --for=condition=established crd --all"));
        cluster
    }

    fn run(&self, name: &str, arguments: &str) -> Command {
        let mut command = tool(name, arguments);
        command
            .env("KUBECONFIG", &self.config)
            .env("HOME", Path::new(&self.config).parent().unwrap())
            .env("NO_PROXY", "*");
        command
    }

    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&output(
            &mut self.run("kubectl", &format!("{arguments} -o json")),
        ))
        .unwrap()
    }

    /// Pod Security is enforced on pods alone, and no controller runs here to make them.
    fn admit(&self, spec: &Value) -> (i32, String) {
        let pod =
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, "spec": spec});
        finish(&mut self.run(
            "kubectl",
            &format!(
                "create --dry-run=server -o json -f {}",
                write(pod.to_string())
            ),
        ))
    }

    /// Returns lagtail's container.
    fn admitted(&self, workload: &Value) -> Value {
        let mut spec = workload["spec"]["template"]["spec"].clone();
        // As a StatefulSet's controller would.
        for claim in workload["spec"]["volumeClaimTemplates"]
            .as_array()
            .into_iter()
            .flatten()
        {
            let name = &claim["metadata"]["name"];
            let volume = json!({"name": name, "persistentVolumeClaim": {"claimName": name}});
            spec["volumes"].as_array_mut().unwrap().push(volume);
        }
        let (status, pod) = self.admit(&spec);
        assert!(status == 0 && !pod.contains("serviceaccount"), "{pod}");
        let mut containers = ["initContainers", "containers"]
            .into_iter()
            .flat_map(|list| spec[list].as_array())
            .flatten();
        containers
            .find(|container| container["name"] == "lagtail")
            .unwrap()
            .clone()
    }
}

/// Runs a container's arguments as the kubelet would, but on loopback.
fn run(container: &Value, replacements: &[(&str, &str)]) -> Command {
    let replace = |argument: &Value| {
        replacements
            .iter()
            .fold(argument.as_str().unwrap().to_owned(), |text, (from, to)| {
                text.replace(from, to)
            })
    };
    let mut command = Lagtail::command(BINARY);
    command
        .args(container["args"].as_array().unwrap().iter().map(replace))
        .arg("--web.listen-address=127.0.0.1:0");
    command
}

#[test]
fn the_chart_and_the_sidecars_are_admitted_and_their_arguments_work() {
    let _turn = heavy();
    let cluster = Kubernetes::start();
    assert_has(
        cluster
            .admit(&json!({"containers": [{"name": "careless", "image": "any"}]}))
            .1,
        &["violates PodSecurity"],
    );
    assert_has(
        finish(&mut cluster.run("helm", "template helm/lagtail --set shard=2")).1,
        &["shard"],
    );

    let on = || json!({"enabled": true});
    let simple = json!({
        "config": {"kafka": {"server": [shared().bootstrap]}},
        "serviceMonitor": on(),
        "prometheusRule": on(),
        "networkPolicy": on(),
        "dashboards": on(),
    });
    let sharded = json!({
        "shards": 2,
        "history": on(),
        "podMonitor": on(),
        "tls": {"caSecret": "ca", "clientSecret": "client"},
        "sasl": {"secret": "login"},
        "networkPolicy": {"enabled": true, "egress": [{"ports": [{"port": 9093}]}]},
        "config": {"kafka": {"server": secured().address("BOTH")}, "sasl": {"mechanism": "plain"}, "group": {"limit": 2_000_000}},
    });
    let scram_user = json!({
        "strimzi": {"userSecret": "strimzi-user"},
        "config": {"kafka": {"server": secured().address("SASL")}},
    });
    let tls_user = json!({
        "strimzi": {"userSecret": "strimzi-user", "authentication": "tls"},
        "tls": {"caSecret": "main-cluster-ca-cert"},
        "config": {"kafka": {"server": secured().address("MTLS")}},
    });
    secured().set_password("strimzi-user", "SCRAM-SHA-512", PASSWORD);
    for user in ["strimzi-user", "CN=bob"] {
        secured().kafka.grant(user, "read", "topic", "*");
    }
    let login = json!({
        "enabled": true, "mechanism": "scram-sha512", "username": "strimzi-user",
        "password_file": "/etc/lagtail/secrets/east/password",
    });
    let clusters = json!({
        "secrets": ["east"],
        "prometheusRule": on(),
        "dashboards": on(),
        "config": {
            "metrics": {"cluster_label": "kafka"},
            "clusters": [{"name": "east", "kafka": {"server": secured().address("SASL")}, "sasl": login}],
        },
    });
    for (release, kind, values, pods) in [
        ("scram", "deployment", scram_user, 1),
        ("tls", "deployment", tls_user, 1),
        ("clusters", "deployment", clusters, 1),
        ("simple", "deployment", simple, 1),
        ("sharded", "statefulset", sharded, 2),
    ] {
        output(&mut cluster.run(
            "helm",
            &format!(
                "install {release} helm/lagtail -f {}",
                write(values.to_string())
            ),
        ));
        let container = cluster.admitted(&cluster.json(&format!("get {kind} {release}-lagtail")));
        let mounts = scratch();
        let config =
            cluster.json(&format!("get configmap {release}-lagtail"))["data"]["lagtail.yaml"]
                .take();
        let files = [
            ("ca/ca.crt", pem("ca.crt")),
            ("client/tls.crt", pem("alice.crt")),
            ("client/tls.key", pem("alice.key")),
            ("user/user.crt", pem("bob.crt")),
            ("user/user.key", pem("bob.key")),
            ("user/password", write(PASSWORD)),
            ("secrets/east/password", write(PASSWORD)),
        ];
        for (path, source) in files.into_iter().chain([
            ("sasl/password", write(PASSWORD)),
            (
                "config/lagtail.yaml",
                write(
                    config
                        .as_str()
                        .unwrap()
                        .replace("/etc/lagtail", mounts.to_str().unwrap()),
                ),
            ),
        ]) {
            std::fs::create_dir_all(mounts.join(path).parent().unwrap()).unwrap();
            std::fs::copy(source, mounts.join(path)).unwrap();
        }
        let serves_the_group = |index: &usize| {
            let mut command = run(
                &container,
                &[
                    ("/etc/lagtail", mounts.to_str().unwrap()),
                    ("/var/lib/lagtail", mounts.to_str().unwrap()),
                    ("$(POD_INDEX)", &index.to_string()),
                ],
            );
            Lagtail::start(command.env("LAGTAIL_SASL_USERNAME", "admin"))
                .ready()
                .scrape()
                .get("group_lag", &["first"])
                .is_some()
        };
        assert!((0..pods).any(|index| serves_the_group(&index)));
        assert_eq!(mounts.join("history.db").exists(), release == "sharded");
    }
    let extras = "get servicemonitor/simple-lagtail podmonitor/sharded-lagtail \
                  prometheusrule/simple-lagtail configmap/simple-lagtail-dashboards";
    assert_has(
        cluster.json(extras),
        &[
            "podMetricsEndpoints",
            "KafkaGroupStalled",
            "group.json",
            "groups.json",
            "lagtail.json",
        ],
    );

    let rules = cluster.json("get prometheusrule/clusters-lagtail")["spec"].to_string();
    assert_has(&rules, &["by (cluster, kafka, namespace", "$labels.kafka "]);
    output(tool("promtool", "check rules").arg(write(rules)));
    let boards = cluster.json("get configmap/clusters-lagtail-dashboards")["data"].to_string();
    assert!(boards.contains("$kafka") && !boards.contains("$cluster"));

    cluster.json("apply -f sidecars/pod-monitor.yaml");
    for manifest in [
        "application-native",
        "application-container",
        "broker-native",
        "broker-container",
    ] {
        let container =
            cluster.admitted(&cluster.json(&format!("apply -f sidecars/{manifest}.yaml")));
        output(&mut cluster.run("kubectl", &format!("delete -f sidecars/{manifest}.yaml")));
        assert_eq!(
            json!([
                container["startupProbe"],
                container["readinessProbe"],
                container["livenessProbe"]["httpGet"]["path"]
            ]),
            json!([null, null, "/healthz"])
        );
        let server = &*shared().bootstrap;
        let replacements = [
            ("kafka:9092", server),
            ("localhost:9092", server),
            ("$(BROKER_ID)", "1"),
            ("billing", "first"),
        ];
        Lagtail::start(&mut run(&container, &replacements)).shows("group_lag", &["first"], 0);
    }
}

#[test]
fn the_images_root_holds_all_that_lagtail_needs() {
    let root = scratch();
    output(tool("sh", "image-root.sh").arg(BINARY).arg(&root));
    let licences = output(Command::new("find").arg(root.join("usr/share/doc")));
    assert_has(
        licences,
        &["librdkafka/LICENSES.txt", "/tokio-1", "libc6/copyright"],
    );
    // The test's CA stands in for a public one, to show that the bundle is where OpenSSL looks.
    std::fs::copy(
        pem("ca.crt"),
        root.join("etc/ssl/certs/ca-certificates.crt"),
    )
    .unwrap();
    // A container runtime would provide this.
    std::fs::write(root.join("etc/hosts"), "127.0.0.1 localhost\n").unwrap();
    let is_root = is_root();
    let mut jail = Lagtail::command(if is_root { "chroot" } else { "unshare" });
    if is_root {
        jail.arg("--userspec=65532:65532").arg(&root)
    } else {
        jail.args(["--map-root-user", "--root"]).arg(&root)
    };
    let server = format!(
        "--kafka.server={}",
        secured().address("TLS").replace("127.0.0.1", "localhost")
    );
    let lagtail = Lagtail::start(jail.args(["/usr/bin/lagtail", &server, "--tls.enabled"])).ready();
    assert_eq!(lagtail.scrape().get("group_lag", &["first"]), Some(0.0));
}
