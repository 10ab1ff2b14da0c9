{{- with .Values.settings }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: kyverno
  namespace: {{ $.Release.Namespace }}
data:
  {{- range $key, $value := . }}
  {{ $key }}: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
  {{- end }}
{{- end }}
