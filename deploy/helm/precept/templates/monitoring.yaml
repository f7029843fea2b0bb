{{- if .Values.monitoring.prometheusOperator }}
{{- $metadata := merge (include "precept.metadata" . | fromYaml) (dict "labels" .Values.monitoring.labels) }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  jobLabel: app.kubernetes.io/name # the alerts look for job="precept"
  selector:
    matchLabels:
      {{- include "precept.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - {port: metrics, interval: 15s}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
