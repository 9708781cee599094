{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "lagtail.name" . }}
  {{- merge (include "lagtail.metadata" . | fromYaml) (dict "labels" .Values.prometheusRule.labels) | toYaml | nindent 2 }}
{{- $rules := .Files.Get "files/rules.yaml" | replace "docs/runbook.md" .Values.prometheusRule.runbookUrl }}
{{- $label := include "lagtail.clusterLabel" . }}
{{- if ne $label "cluster" }}
{{- /* Whatever else calls itself cluster, such as the Kubernetes one, is still kept apart. */}}
{{- $rules = $rules | replace "(cluster, " (printf "(cluster, %s, " $label) | replace "{cluster" (printf "{%s" $label) }}
{{- end }}
spec: {{- $rules | nindent 2 }}
{{- end }}
