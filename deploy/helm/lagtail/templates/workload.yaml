{{- $sharded := gt (int .Values.shards) 1 }}
{{- $secrets := dict "ca" .Values.tls.caSecret "client" .Values.tls.clientSecret "sasl" .Values.sasl.secret "user" .Values.strimzi.userSecret }}
{{- if and $secrets.user (or $secrets.sasl $secrets.client) }}
{{- fail "strimzi.userSecret takes the place of sasl.secret and tls.clientSecret; set only one" }}
{{- end }}
{{- /* Policies are taken up without a restart. */}}
{{- $fixed := list (omit .Values.config "policies" "clusters") }}
{{- range .Values.config.clusters }}{{ $fixed = append $fixed (omit . "policies") }}{{ end }}
{{- $guarded := dig "web" "config" "file" "" .Values.config }}
{{- /* `helm upgrade --reuse-values` brings no defaults for values that are newer than its release. */}}
{{- $history := .Values.history | default dict }}
{{- $stateful := or $sharded (eq (toString $history.enabled) "true") }}
apiVersion: apps/v1
kind: {{ ternary "StatefulSet" "Deployment" $stateful }}
metadata:
  name: {{ include "lagtail.name" . }}
  {{- include "lagtail.metadata" . | nindent 2 }}
spec:
  replicas: {{ ternary .Values.shards .Values.replicas $sharded }}
  {{- if $stateful }}
  serviceName: {{ include "lagtail.name" . }}
  podManagementPolicy: Parallel
  {{- end }}
  {{- if $history.enabled }}
  volumeClaimTemplates:
    - metadata: {name: history}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote $history.size }}}}
        {{- with $history.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
  selector:
    matchLabels: {{- include "lagtail.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "lagtail.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (dict "checksum/config" (toYaml $fixed | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      securityContext: {{ merge (dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault")) (.Values.podSecurityContext | default dict) | toJson }}
      containers:
        - name: lagtail
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --config.file=/etc/lagtail/config/lagtail.yaml
            - --web.listen-address=:9308
            {{- if $sharded }}
            - --shard=$(POD_INDEX)/{{ .Values.shards }}
            {{- end }}
            {{- if $history.enabled }}
            - --history.path=/var/lib/lagtail/history.db
            {{- end }}
            {{- if or $secrets.ca $secrets.client }}
            - --tls.enabled
            {{- end }}
            {{- if $secrets.ca }}
            - --tls.ca-file=/etc/lagtail/ca/{{ .Values.tls.caKey }}
            {{- end }}
            {{- if $secrets.client }}
            - --tls.cert-file=/etc/lagtail/client/{{ .Values.tls.certKey }}
            - --tls.key-file=/etc/lagtail/client/{{ .Values.tls.keyKey }}
            {{- end }}
            {{- if $secrets.sasl }}
            - --sasl.enabled
            - --sasl.password-file=/etc/lagtail/sasl/{{ .Values.sasl.passwordKey }}
            {{- end }}
            {{- if and $secrets.user (eq .Values.strimzi.authentication "tls") }}
            - --tls.enabled
            - --tls.cert-file=/etc/lagtail/user/user.crt
            - --tls.key-file=/etc/lagtail/user/user.key
            {{- else if $secrets.user }}
            - --sasl.enabled
            - --sasl.mechanism=scram-sha512
            - --sasl.username={{ .Values.strimzi.username | default $secrets.user }}
            - --sasl.password-file=/etc/lagtail/user/password
            {{- end }}
          env:
            - name: POD_INDEX
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}
            {{- if and $secrets.sasl .Values.sasl.usernameKey }}
            - name: LAGTAIL_SASL_USERNAME
              valueFrom:
                secretKeyRef: {name: {{ quote $secrets.sasl }}, key: {{ quote .Values.sasl.usernameKey }}}
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: lagtail, containerPort: 9308}
          {{- /* The kubelet has no client certificate or password for a guarded port. */}}
          {{- range $probe, $path := dict "livenessProbe" "/healthz" "readinessProbe" "/readyz" }}
          {{ $probe }}:
            {{- if $guarded }}
            tcpSocket: {port: lagtail}
            {{- else }}
            httpGet: {path: {{ $path }}, port: lagtail}
            {{- end }}
            timeoutSeconds: 5
          {{- end }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/lagtail/config, readOnly: true}
            {{- if $history.enabled }}
            - {name: history, mountPath: /var/lib/lagtail}
            {{- end }}
            {{- range $name, $secret := $secrets }}{{ if $secret }}
            - {name: {{ $name }}, mountPath: /etc/lagtail/{{ $name }}, readOnly: true}
            {{- end }}{{ end }}
            {{- range $index, $secret := .Values.secrets }}
            - {name: secret-{{ $index }}, mountPath: /etc/lagtail/secrets/{{ $secret }}, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ include "lagtail.name" . }}}}
        {{- range $name, $secret := $secrets }}{{ if $secret }}
        - {name: {{ $name }}, secret: {secretName: {{ quote $secret }}}}
        {{- end }}{{ end }}
        {{- range $index, $secret := .Values.secrets }}
        - {name: secret-{{ $index }}, secret: {secretName: {{ quote $secret }}}}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
