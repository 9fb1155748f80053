{{- $script := `import sys, urllib.request
get = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
for path in "/healthz", "/readyz", "/metrics":
    page = get(sys.argv[1] + path, timeout=30).read().decode()
    print(path, "answers")
if "pigeonhole_backlog" not in page:
    sys.exit("The metrics are not those of a worker.")` }}
{{- $url := printf "http://%s:%v" (include "pigeonhole.fullname" .) .Values.service.port }}
{{- $pod := include "pigeonhole.pod" (dict "root" . "component" "test" "command" (list "python" "-c" $script $url) "resources" .Values.jobs.resources) | fromYaml }}
{{- $hook := dict "annotations" (dict "helm.sh/hook" "test") -}}
apiVersion: v1
kind: Pod
metadata:
  {{- merge $hook (include "pigeonhole.metadata" (list . "test") | fromYaml) $pod.metadata | toYaml | nindent 2 }}
spec:
  {{- toYaml $pod.spec | nindent 2 }}
{{- include "pigeonhole.networkPolicy" (list . "test") }}
