{{- range $section := prepend (.Values.config.clusters | default list) .Values.config }}
{{- include "lagtail.refuseSecrets" (dict "path" "" "value" (omit $section "clusters" "policies")) }}
{{- end }}
{{- /* A default server would beat those of a properties file. */}}
{{- $config := deepCopy .Values.config }}
{{- if not (regexMatch `command[-_]config":"[^"]|"(kafka\.server|bootstrap[-_]server)"|LAGTAIL_COMMAND_CONFIG` (toJson (list $config .Values.extraEnv))) }}
{{- $config = merge $config (dict "kafka" (dict "server" (list "kafka:9092"))) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "lagtail.name" . }}
  {{- include "lagtail.metadata" . | nindent 2 }}
data:
  lagtail.yaml: {{ toYaml $config | quote }}
