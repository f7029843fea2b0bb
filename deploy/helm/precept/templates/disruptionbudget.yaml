apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "precept.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "precept.selector" . | nindent 6 }}
