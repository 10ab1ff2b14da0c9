{{- /* The objects that need no template are links to the Kustomize ones, moved to the release's namespace. */ -}}
{{- $files := list "config/rbac/*.yaml" "config/services.yaml" }}
{{- if .Values.networkPolicies }}{{ $files = append $files "config/network-policies.yaml" }}{{ end }}
{{- if .Values.certManager }}{{ $files = append $files "config/certificates.yaml" }}{{ end }}
{{- if gt (int .Values.replicas) 1 }}{{ $files = append $files "config/disruption-budget.yaml" }}{{ end }}

{{- $instance := dict "metadata" (dict "labels" (dict "app.kubernetes.io/instance" "pedalion")) }}
{{- range $files }}
{{- range $.Files.Glob . }}
{{- $text := toString . | replace "namespace: kyverno" (printf "namespace: %q" $.Release.Namespace) }}
{{- range $text | replace ".kyverno.svc" (printf ".%s.svc" $.Release.Namespace) | splitList "\n---\n" }}
---
{{ merge (fromYaml .) (deepCopy $instance) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
