image:
  repository: lagtail
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# lagtail's configuration file; config.example.yaml lists the keys. It goes into a ConfigMap, so keep secrets out.
# Unless it has kafka.server or a command_config, the server is kafka:9092.
config: {}

# Where people reach the page, such as https://lagtail.example.com. Alerts link to it, unless there are shards.
externalUrl: ""

# Copies that each serve everything. Ignored with more than one shard.
replicas: 1
# Above 1, a StatefulSet in which each pod serves its share.
shards: 1

# A StatefulSet in which each pod keeps events and lag on a volume of its own.
history:
  enabled: false
  size: 1Gi
  storageClass: ""

# Existing Secrets. They are mounted as files, so a rotation needs no restart. An empty key is left out.
tls:
  caSecret: ""
  caKey: ca.crt
  clientSecret: ""
  certKey: tls.crt
  keyKey: tls.key
sasl:
  secret: ""
  usernameKey: username
  passwordKey: password

# Signs in with the Secret of a Strimzi KafkaUser. For a TLS listener, also set tls.caSecret to CLUSTER-cluster-ca-cert.
strimzi:
  userSecret: ""
  # As in the KafkaUser: scram-sha-512 or tls.
  authentication: scram-sha-512
  # The KafkaUser's name, if the operator gives its Secrets a prefix.
  username: ""

# Further Secrets, for config.clusters or a properties file to refer to. Each is mounted at /etc/lagtail/secrets/NAME.
secrets: []

extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# The requests suit 100,000 committed offsets, and the limit a million. See docs/performance.md.
resources:
  requests: {cpu: 100m, memory: 160Mi}
  limits: {memory: 512Mi}

# An existing account, for cloud identity. Its API token is not mounted.
serviceAccountName: ""
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
# OpenShift assigns these itself: set this to null there.
podSecurityContext: {runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532}

# Use one of these two. `endpoint` is merged into the monitor's endpoint.
serviceMonitor: {enabled: false, labels: {}, endpoint: {interval: 30s}}
podMonitor: {enabled: false, labels: {}, endpoint: {interval: 30s}}

prometheusRule:
  enabled: false
  labels: {}
  # The whole address of your copy of docs/runbook.md. Without one, alerts have no runbook_url.
  runbookUrl: ""
  # Labels of your own that change when lagtail's pod moves, such as zone. Alerts drop them.
  movingLabels: []

networkPolicy:
  enabled: false
  # Who may reach the port. Empty means any pod in this namespace.
  from: []
  # Egress rules beside DNS, such as one for the brokers. Empty leaves egress open.
  egress: []

dashboards:
  enabled: false
  labels: {grafana_dashboard: "1"}
  annotations: {}
