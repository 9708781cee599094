# Has the Prometheus Operator scrape every sidecar in its namespace.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: lagtail-sidecars
spec:
  selector:
    matchLabels: {lagtail: sidecar}
  podMetricsEndpoints:
    - port: lagtail
