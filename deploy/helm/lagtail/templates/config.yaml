{{- if dig "sasl" "password" "" .Values.config }}
{{- fail "config.sasl.password would be stored in a ConfigMap; use sasl.secret" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "lagtail.name" . }}
  {{- include "lagtail.metadata" . | nindent 2 }}
data:
  lagtail.yaml: {{ toYaml .Values.config | quote }}
