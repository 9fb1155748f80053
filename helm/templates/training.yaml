{{- if include "pigeonhole.onPostgres" . }}
{{- $part := list . "training" -}}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "pigeonhole.metadata" $part | nindent 2 }}
spec:
  schedule: {{ .Values.training.schedule | quote }}
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 3
  jobTemplate:
    spec:
      # The ledger records a failed run, and decides when to try again.
      backoffLimit: 0
      template:
        {{- include "pigeonhole.pod" (dict "root" . "component" "training" "args" (list "models" "retrain") "resources" .Values.training.resources) | nindent 8 }}
{{- include "pigeonhole.secret" $part }}
{{- include "pigeonhole.networkPolicy" $part }}
{{- end }}
