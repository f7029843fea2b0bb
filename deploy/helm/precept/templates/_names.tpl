{{/* The name of each of the release's objects. */}}
{{- define "precept.name" -}}
{{- if contains "precept" .Release.Name -}}
{{ .Release.Name }}
{{- else -}}
{{ .Release.Name }}-precept
{{- end -}}
{{- end -}}

{{- define "precept.selector" -}}
app.kubernetes.io/name: precept
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end -}}

{{- define "precept.metadata" -}}
name: {{ include "precept.name" . | quote }}
namespace: {{ quote .Release.Namespace }}
labels:
  {{- include "precept.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
  helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end -}}
