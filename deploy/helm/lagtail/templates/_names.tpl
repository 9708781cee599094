{{/* Short enough to take a suffix, and a StatefulSet's revision hash. */}}
{{- define "lagtail.name" -}}
{{ ternary .Release.Name (printf "%s-lagtail" .Release.Name) (contains "lagtail" .Release.Name) | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "lagtail.selector" -}}
app.kubernetes.io/name: lagtail
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "lagtail.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "lagtail.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "lagtail.clusterLabel" -}}
{{- dig "metrics" "cluster_label" "cluster" .Values.config }}
{{- end }}
