{{- if and .Values.podDisruptionBudget.enabled (include "pigeonhole.hasSeveral" .) -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "pigeonhole.metadata" (list . "worker") | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "pigeonhole.selector" (list . "worker") | nindent 6 }}
{{- end }}
