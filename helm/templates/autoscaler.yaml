{{- if .Values.autoscaling.enabled }}
{{- $name := include "pigeonhole.fullname" . -}}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "pigeonhole.metadata" (list . "worker") | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}}
  minReplicas: {{ .Values.autoscaling.minReplicas }}
  maxReplicas: {{ .Values.autoscaling.maxReplicas }}
  metrics:
    {{- with .Values.autoscaling.targetCPUUtilizationPercentage }}
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ . }}}
    {{- end }}
    {{- with .Values.autoscaling.targetBacklog }}
    # External rather than Pods, because every replica reports the whole backlog.
    - type: External
      external:
        metric:
          name: pigeonhole_backlog
          selector:
            matchLabels: {job: {{ $name }}}
        target: {type: AverageValue, averageValue: {{ int . | quote }}}
    {{- end }}
{{- end }}
