{{- range $section := prepend (.Values.config.clusters | default list) .Values.config }}
{{- range $key := list "sasl.password" "tls.key_password" "tls.store_password" "tls.ca_password" }}
{{- $path := splitList "." $key }}
{{- if or (get $section $key) (dig (first $path) (last $path) "" $section) }}
{{- fail (printf "config's %s would be stored in a ConfigMap; use sasl.secret, or secrets and %s_file" $key $key) }}
{{- end }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "lagtail.name" . }}
  {{- include "lagtail.metadata" . | nindent 2 }}
data:
  lagtail.yaml: {{ toYaml .Values.config | quote }}
