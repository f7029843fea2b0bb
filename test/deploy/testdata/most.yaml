# With least.yaml, this takes every branch of the chart that can run without a cluster.
image:
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
  pullSecrets: [registry]
strategy: Recreate
store: {caSecretName: authority}
tls: {clientCASecretName: authority}
publicURL: https://precept.example.com
backup: {claimName: copies}
tenants:
  - name: eu-west
    packs: [{name: bank, configMaps: {schema: bank-schema, policies: bank-policies, maps: bank-maps}}]
    sourcesConfigMap: sources
  - name: us
    packs: [{name: refunds, volume: {persistentVolumeClaim: {claimName: refunds}}}]
extraArgs: [--rate=100]
extraEnv: [{name: OTEL_SDK_DISABLED, value: "true"}]
monitoring: {prometheusOperator: true, labels: {release: prometheus}}
podLabels: {team: payments}
podAnnotations: {note: "a: b"}
tolerations: [{key: dedicated, operator: Exists}]
