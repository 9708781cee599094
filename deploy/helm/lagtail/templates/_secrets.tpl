{{/* Fails if a secret stands anywhere in `value`, which is at `path` in the configuration. Keys may be nested or dotted. */}}
{{- define "lagtail.refuseSecrets" -}}
{{- $key := .path | trimPrefix "." | replace "-" "_" }}
{{- if kindIs "map" .value }}
  {{- range $name, $value := .value }}
    {{- include "lagtail.refuseSecrets" (dict "path" (print $.path "." $name) "value" $value) }}
  {{- end }}
{{- else if kindIs "slice" .value }}
  {{- range .value }}{{ include "lagtail.refuseSecrets" (dict "path" $.path "value" .) }}{{ end }}
{{- else if not (has (toString .value) (list "" "<nil>")) }}
  {{- if has $key (list "sasl.password" "sasl.oauthbearer_ca_password" "tls.key_password" "tls.store_password" "tls.ca_password") }}
    {{- fail (printf "config's %s would be stored in a ConfigMap; use sasl.secret, or secrets and %s_file" $key $key) }}
  {{- end }}
  {{- if eq $key "kafka.properties" }}
    {{- $key = print $key "." (toString .value | splitList "=" | first | trim) }}
  {{- end }}
  {{- if regexMatch `^kafka\.properties\..*(password|secret|passphrase|key\.pem|oauthbearer\.config|jaas)` $key }}
    {{- fail (printf "config's %s would be stored in a ConfigMap; put it in a properties file, and use secrets and command_config" $key) }}
  {{- end }}
{{- end }}
{{- end }}
