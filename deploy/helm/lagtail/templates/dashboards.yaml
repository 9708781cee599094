{{- if .Values.dashboards.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "lagtail.name" . }}-dashboards
  {{- merge (include "lagtail.metadata" . | fromYaml) (pick .Values.dashboards "labels" "annotations") | toYaml | nindent 2 }}
{{- $boards := (.Files.Glob "files/dashboards/*.json").AsConfig }}
data: {{- regexReplaceAllLiteral "\\bcluster\\b" $boards (include "lagtail.clusterLabel" .) | nindent 2 }}
{{- end }}
