# lagtail beside each broker, as a native sidecar (Kubernetes 1.29 or later).
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: kafka
spec:
  serviceName: kafka
  replicas: 3
  selector:
    matchLabels: {app: kafka}
  template:
    metadata:
      labels: {app: kafka, lagtail: sidecar}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - name: broker-log
          emptyDir: {}
      initContainers:
        - name: lagtail
          image: lagtail:0.1.0
          restartPolicy: Always
          args:
            - --kafka.server=localhost:9092
            - --shard.broker=$(BROKER_ID)
            - --broker-log=/var/log/kafka/server.log
          volumeMounts:
            - {name: broker-log, mountPath: /var/log/kafka, readOnly: true}
          env:
            # Right where each broker's node.id is its pod's number.
            - name: BROKER_ID
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}
          ports:
            - {name: lagtail, containerPort: 9308}
          # No startup or readiness probe: either would make the pod wait on Kafka. /healthz never does.
          livenessProbe:
            httpGet: {path: /healthz, port: lagtail}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        # Stands for your own container.
        - name: kafka
          image: kafka
          env:
            # Kafka's start script writes server.log here.
            - {name: LOG_DIR, value: /var/log/kafka}
          volumeMounts:
            - {name: broker-log, mountPath: /var/log/kafka}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
