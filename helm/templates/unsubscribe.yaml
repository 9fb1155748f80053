{{- $subscribes := or .Values.relay.enabled (not (include "pigeonhole.hasUrl" .Values.kafka)) }}
{{- if and $subscribes (include "pigeonhole.hasUrl" .Values.messageBroker) .Values.messageBroker.unsubscribeOnUninstall }}
{{- $args := list "unsubscribe" "--wait" (add .Values.terminationGracePeriodSeconds 30 | toString) }}
{{- include "pigeonhole.hookJob" (dict "root" . "component" "unsubscribe" "args" $args) }}
{{- end }}
