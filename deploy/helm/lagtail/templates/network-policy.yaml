{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "lagtail.name" . }}
  {{- include "lagtail.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "lagtail.selector" . | nindent 6 }}
  ingress:
    - ports: [{port: lagtail}]
      from: {{ .Values.networkPolicy.from | default (list (dict "podSelector" dict)) | toJson }}
  {{- with .Values.networkPolicy.egress }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
