{{- if .Values.grafanaDashboard.enabled -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "pigeonhole.metadata" (list . "dashboard") | nindent 2 }}
    {{- with .Values.grafanaDashboard.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  pigeonhole.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
