apiVersion: v2
name: lagtail
description: A Prometheus exporter for Kafka consumer groups
version: 0.1.0
appVersion: 0.1.0
# Shards take their number from the pod-index label.
kubeVersion: ">=1.28.0-0"
