{{- /* A dry run writes nothing to Alfresco, not even the content model. */}}
{{- if and .Values.setup.enabled (not .Values.settings.dry_run) }}
{{- include "pigeonhole.hookJob" (dict "root" . "component" "setup" "args" (list "setup")) }}
{{- end }}
