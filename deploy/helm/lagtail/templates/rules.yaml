{{- if .Values.prometheusRule.enabled }}
{{- $text := .Files.Get "files/rules.yaml" }}
{{- $label := include "lagtail.clusterLabel" . }}
{{- if ne $label "cluster" }}
{{- /* Whatever else calls itself cluster, such as the Kubernetes one, is still kept apart. */}}
{{- $text = $text | replace "(cluster, " (printf "(cluster, %s, " $label) | replace "$labels.cluster " (printf "$labels.%s " $label) }}
{{- end }}
{{- range .Values.prometheusRule.movingLabels }}
{{- $text = replace "without (alert, " (printf "without (alert, %s, " .) $text }}
{{- end }}

{{- /* One address cannot lead to the right shard. */}}
{{- $page := "" }}
{{- if and .Values.externalUrl (eq (int .Values.shards) 1) }}
{{- $cluster := ternary "" (printf "/clusters/{{ $labels.%s | urlquery }}" $label) (empty .Values.config.clusters) }}
{{- $page = print (trimSuffix "/" .Values.externalUrl) $cluster "/groups/-?name={{ $labels.consumergroup | urlquery }}" }}
{{- /* The rules cover every install and sidecar, and the page only this one. Its own monitor gives it known labels. */}}
{{- range $job, $monitor := dict (include "lagtail.name" .) .Values.serviceMonitor (print .Release.Namespace "/" (include "lagtail.name" .)) .Values.podMonitor }}
{{- if and $monitor.enabled (not (dig "endpoint" "relabelings" nil $monitor)) }}
{{- $page = printf "{{ if and (eq $labels.namespace %q) (eq $labels.job %q) }}%s{{ end }}" $.Release.Namespace $job $page }}
{{- end }}
{{- end }}
{{- end }}
{{- $runbook := .Values.prometheusRule.runbookUrl | default "" }}

{{- $rules := fromYaml $text }}
{{- range $group := $rules.groups }}
{{- range $rule := $group.rules }}
{{- if and $page (eq $group.name "lagtail-groups") }}
{{- $_ := set $rule.annotations "page_url" $page }}
{{- end }}
{{- if contains "://" $runbook }}
{{- $_ := set $rule.annotations "runbook_url" (printf "%s#%s" $runbook (lower $rule.alert)) }}
{{- end }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "lagtail.name" . }}
  {{- merge (include "lagtail.metadata" . | fromYaml) (dict "labels" .Values.prometheusRule.labels) | toYaml | nindent 2 }}
spec: {{- toYaml $rules | nindent 2 }}
{{- end }}
