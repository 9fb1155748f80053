{{- if .Values.relay.enabled }}
{{- $part := list . "relay" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "pigeonhole.metadata" $part | nindent 2 }}
spec:
  replicas: {{ .Values.relay.replicaCount }}
  selector:
    matchLabels:
      {{- include "pigeonhole.selector" $part | nindent 6 }}
  template:
    {{- include "pigeonhole.pod" (dict "root" . "component" "relay" "args" (list "relay") "resources" .Values.relay.resources) | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "pigeonhole.metadata" $part | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "pigeonhole.selector" $part | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}
{{- include "pigeonhole.secret" $part }}
{{- include "pigeonhole.networkPolicy" $part }}
{{- end }}
