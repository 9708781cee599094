# lagtail beside an application, as a native sidecar (Kubernetes 1.29 or later).
apiVersion: apps/v1
kind: Deployment
metadata:
  name: billing
spec:
  replicas: 2
  selector:
    matchLabels: {app: billing}
  template:
    metadata:
      labels: {app: billing, lagtail: sidecar}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: lagtail
          image: lagtail:0.1.0
          restartPolicy: Always
          args: ["--kafka.server=kafka:9092", "--group=billing"]
          ports:
            - {name: lagtail, containerPort: 9308}
          # No startup or readiness probe: either would make the pod wait on Kafka. /healthz never does.
          livenessProbe:
            httpGet: {path: /healthz, port: lagtail}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 24Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        # Stands for your own container.
        - name: billing
          image: billing
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
