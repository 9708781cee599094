# Every key, at its default. Keep only those that you change: lagtail --config.file lagtail.yaml
#
# Each key is also a flag and a variable: tls.ca_file is --tls.ca-file and LAGTAIL_TLS_CA_FILE.
# A flag beats a variable, which beats this file. Durations need a unit: 500ms, 5s, 2m.

kafka:
  # Brokers to start from: a list, or one string with commas.
  # bootstrap_server, at the top level, is the same.
  server: [localhost:9092]
  # Any librdkafka property, such as client.rack: eu-1. Those that would make lagtail join a group,
  # commit, create a topic or miss a record are refused.
  properties: {}
  # Labels for every kafka_* series, such as cluster: main.
  labels: {}

# A client.properties file, as Kafka's own tools or librdkafka take it. Any setting of lagtail's own beats it.
command_config:

# Each file may be PEM, DER, PKCS12 or JKS.
tls:
  enabled: false
  # CA certificates. Without it, the system's are used.
  ca_file:
  # A client certificate and its key. One file that holds both is enough.
  cert_file:
  key_file:
  # The passwords of the stores and of the key. Either stands in for the other, and a file wins.
  store_password:
  store_password_file:
  key_password:
  key_password_file:
  # The password of the CAs' store, if it has another.
  ca_password:
  ca_password_file:
  # Accept any certificate from a broker.
  insecure_skip_tls_verify: false

sasl:
  enabled: false
  # plain, scram-sha256, scram-sha512, oauthbearer, awsiam, gcp, azure or gssapi.
  mechanism:
  # The user name, OAuth client id, or Google or Kerberos principal.
  username:
  # The password or OAuth client secret. The file wins, and is read again when it changes.
  password:
  password_file:
  # oauthbearer: a token endpoint with its scopes, or a file that something else keeps a token in.
  oauthbearer_token_url:
  oauthbearer_scopes: []
  oauthbearer_token_file:
  # oauthbearer: the token endpoint's CAs, in a file or as PEM text, if the system does not trust them.
  oauthbearer_ca_file:
  oauthbearer_ca_password:
  oauthbearer_ca_password_file:
  oauthbearer_ca_pem:
  # oauthbearer: SASL extensions, such as Confluent Cloud's logicalCluster and identityPoolId.
  oauthbearer_extensions: {}
  # awsiam: the cluster's region. Without it, the one in the first broker's name, or else AWS_REGION.
  aws_region:
  # gssapi: the brokers' service name, the realm, and the path of krb5.conf.
  service_name: kafka
  realm:
  kerberos_config_path:
  # gssapi: keytabAuth signs in with the keytab, and anything else with the password.
  kerberos_auth_type:
  keytab_path:

use:
  consumelag:
    # Also watch the consumers that register in ZooKeeper.
    zookeeper: false

zookeeper:
  # The last server may end with a chroot, as in zk-3:2181/kafka.
  server: [localhost:2181]

web:
  listen_address: ":9308"
  telemetry_path: /metrics
  config:
    # TLS and basic auth, in Prometheus's exporter-toolkit format.
    file:
  # A file with the password of the server's own key or stores.
  key_password_file:
  # The page and the JSON API. The flag is --no-web.ui.
  ui: true
  # always, never, or auto: show clients' hosts to loopback and behind a login, and aliases to others.
  show_hosts: auto
  # A file with a long random text. Without it, the aliases change when lagtail restarts.
  alias_key_file:

group:
  # Exact names. Only these groups' offsets partitions are read. The flag is --group.
  names: []
  # Unanchored regular expressions, in Go's syntax. What they leave out is never stored.
  filter:
  exclude:
  # Past this many groups, new ones are left out.
  limit: 250000

topic:
  # As for groups. These drop offsets and topic series, never members' assignments.
  filter:
  exclude:

shard:
  # I/N: serve share I of N, counting from 0. The flag is --shard.
  slice:
  # Serve the groups that this broker coordinates and the partitions that it leads.
  broker:

offsets:
  # tail, poll, or auto: tail, and poll wherever that fails.
  source: auto
  # Requests a second about single groups, where they are polled. Past that, groups take turns.
  poll_budget: 250

offset:
  # false keeps only the offsets of partitions that a member owns, so a dead group shows no lag.
  show_all: true

refresh:
  # How often end offsets, topics and group states are sampled.
  offsets: 5s

lag:
  # End offsets older than this give no lag. It is at least three refreshes.
  max_sample_age: 30s
  # auto fetches at a small lag that stands still, to tell transaction markers from records. never does not.
  inspect_records: auto
  # Requests a minute for timing lag. 0 uses sampled history alone.
  probe_budget: 1200
  # Partitions a second that those requests may name, for each broker.
  probe_partitions: 5000
  # skip does not probe topics known to use tiered storage, strict also skips those of unknown storage,
  # and probe probes all.
  tiered_topics: skip
  # How long a group must stand still or fall behind for its status to change. It is at least three refreshes.
  status_window: 2m

rebalance:
  # Rebalances kept for each group.
  history: 50
  # The newer protocols' records do not carry a session timeout, so it is read from the group's or
  # the broker's configuration, and is otherwise taken to be 45s. This overrides all of those.
  session_timeout:

broker:
  # Brokers' log files, which turn probable reasons for leaving into the broker's own.
  logs: []

connect:
  # Kafka Connect's status.storage.topic, for the tasks' states. One that is missing or may not be read is passed over.
  status_topic: [connect-status]

findings:
  # How long a finding must hold before it is raised.
  hold: 60s
  # The period over which storms and flapping are counted.
  window: 5m
  # Commits a second on one offsets partition that make a flood, if one group writes most of them.
  flood_commits: 500
  # Needless rebalances in that period that make a storm.
  storm_rebalances: 6
  # Short stays of one member in that period that are flapping.
  flapping_departures: 3
  # The age at which an open rebalance is stuck.
  stuck_after: 60s

alerts:
  # How long most alerts must hold before they fire. The others' holds change in proportion. See docs/alerts.md.
  hold: 5m

history:
  # A SQLite file in which events and lag outlast a restart. See docs/history.md.
  path:
  # How long it keeps them, and the size past which the oldest make way.
  retention: 7d
  max_megabytes: 256

# Labels, lag objectives, frameworks and muting, by the group's name. See docs/status.md.
policies: []

# Several clusters in one process. Each has a name, and any of the keys above but those of web. See docs/clusters.md.
clusters: []

metrics:
  # Families to add and to leave out. A final * matches any ending, and enable wins.
  enable: []
  disable: []
  # The finest lag series to serve: partition, topic or group.
  lag_level: partition
  # Also serve another exporter's names: kafka-lag-exporter or alloy. See docs/migrating.md.
  compat:
  # The label that holds a cluster's name, where clusters are listed.
  cluster_label: cluster

log:
  # debug, info, warn or error.
  level: info
  # logfmt or json.
  format: logfmt
