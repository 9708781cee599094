{{- if and .Values.serviceMonitor.enabled .Values.podMonitor.enabled }}
{{- fail "enable serviceMonitor or podMonitor, not both: each pod would be scraped twice" }}
{{- end }}
{{- range $kind, $monitor := dict "ServiceMonitor" .Values.serviceMonitor "PodMonitor" .Values.podMonitor }}
{{- if $monitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: {{ $kind }}
metadata:
  name: {{ include "lagtail.name" $ }}
  {{- merge (include "lagtail.metadata" $ | fromYaml) (dict "labels" $monitor.labels) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "lagtail.selector" $ | nindent 6 }}
  {{ ternary "endpoints" "podMetricsEndpoints" (eq $kind "ServiceMonitor") }}:
    - {{ merge (dict "port" "lagtail" "path" (dig "web" "telemetry_path" "/metrics" $.Values.config)) $monitor.endpoint | toJson }}
{{- end }}
{{- end }}
