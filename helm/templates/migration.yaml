{{- if include "pigeonhole.onPostgres" . }}
{{- include "pigeonhole.hookJob" (dict "root" . "component" "migration" "args" (list "migrate")) }}
{{- end }}
