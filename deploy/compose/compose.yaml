# docker compose -f deploy/compose/compose.yaml up --build
# Grafana is then on localhost:3000, lagtail on localhost:9308, Prometheus on localhost:9090 and Kafka on localhost:9092.
name: lagtail

services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://localhost:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1

  # One group, so that there is something to look at.
  traffic:
    image: apache/kafka:4.4.0
    depends_on: [kafka]
    restart: on-failure
    working_dir: /opt/kafka/bin
    entrypoint:
      - sh
      - -c
      - >-
        ./kafka-verifiable-producer.sh --bootstrap-server kafka:19092 --topic orders --throughput 20 > /dev/null &
        ./kafka-console-consumer.sh --bootstrap-server kafka:19092 --topic orders --group checkout > /dev/null

  lagtail:
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    command: ["--kafka.server=kafka:19092"]
    read_only: true
    ports: ["127.0.0.1:9308:9308"]

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../helm/lagtail/files/rules.yaml:/etc/prometheus/rules.yaml:ro

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/groups.json
    volumes:
      - ./grafana-datasource.yaml:/etc/grafana/provisioning/datasources/lagtail.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/lagtail.yaml:ro
      - ../../dashboards:/dashboards:ro
