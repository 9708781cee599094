apiVersion: v1
kind: Service
metadata:
  name: {{ include "lagtail.name" . }}
  {{- include "lagtail.metadata" . | nindent 2 }}
spec:
  selector: {{- include "lagtail.selector" . | nindent 4 }}
  ports:
    - {name: lagtail, port: 9308, targetPort: lagtail}
