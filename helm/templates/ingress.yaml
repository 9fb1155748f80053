{{- if .Values.ingress.enabled }}
{{- $ingress := .Values.ingress -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "pigeonhole.metadata" (list . "worker") | nindent 2 }}
  {{- with $ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls:
    - {hosts: [{{ $ingress.host | quote }}], secretName: {{ . | quote }}}
  {{- end }}
  rules:
    - host: {{ $ingress.host | quote }}
      http:
        paths:
          {{- range list (list "/metrics" "closed") (list "/" "worker") }}
          - path: {{ first . }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "pigeonhole.componentName" (list $ (last .)) }}
                port: {number: {{ $.Values.service.port }}}
          {{- end }}
---
# Metrics need no login, and an Ingress cannot deny a path. It can lead one to a Service without pods.
apiVersion: v1
kind: Service
metadata:
  {{- include "pigeonhole.metadata" (list . "closed") | nindent 2 }}
spec:
  type: {{ eq .Values.service.type "ClusterIP" | ternary "ClusterIP" "NodePort" }}
  selector:
    {{- include "pigeonhole.selector" (list . "closed") | nindent 4 }}
  ports:
    - {name: closed, port: {{ .Values.service.port }}}
{{- end }}
