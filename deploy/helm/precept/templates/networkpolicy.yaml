{{- if .Values.monitoring.networkPolicy }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "precept.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "precept.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 7450}]
    - ports: [{port: 9450}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote .Values.monitoring.namespace }}}
{{- end }}
