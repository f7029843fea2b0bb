# docs/operators/deploying.md explains these. No value here is a secret: each secret is named by reference.

image:
  repository: "" # required
  tag: ""        # this or a digest is required
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 3
# Recreate stops every replica before it starts a new one, as an upgrade to a new stored format needs.
strategy: RollingUpdate

store:
  # Required, as in postgres://precept@db.example.com/precept?sslmode=verify-full. The password is the Secret's PRECEPT_POSTGRES_PASSWORD.
  url: ""
  # A Secret whose ca.crt is the authority of the database's certificate.
  caSecretName: ""

# Required. Each key of this Secret becomes an environment variable. It must have PRECEPT_ADMIN_TOKEN,
# PRECEPT_HASH_KEY and PRECEPT_CHECKPOINT_KEY. With several tenants, the first two end in _<TENANT>.
secretName: ""

tls:
  # Turn it off only where the network is encrypted by other means, such as a service mesh.
  enabled: true
  # A Secret of the type kubernetes.io/tls. It may be renewed in place.
  secretName: ""
  # A Secret whose ca.crt is the authority of the clients' certificates, which are then required.
  clientCASecretName: ""

# Where people reach the console, as in https://precept.example.com.
publicURL: ""

backup:
  # A running copy, in S3 (s3://bucket/prefix) or else on a ReadWriteMany claim. The Secret must then have PRECEPT_BACKUP_KEY.
  url: ""
  claimName: ""

tenants:
  - name: default
    # Each pack is loaded at every start. It is a volume, or a ConfigMap for each of its parts:
    #   - {name: shop, configMaps: {schema: shop-schema, policies: shop-policies, maps: shop-maps}}
    #   - {name: crm, volume: {persistentVolumeClaim: {claimName: crm-pack}}}
    packs: []
    # A ConfigMap whose sources.yaml names the live sources.
    sourcesConfigMap: ""

# Further flags of precept serve, and further variables, in Kubernetes' form.
extraArgs: []
extraEnv: []

# The cache takes up to a quarter of the memory limit.
resources:
  requests: {cpu: "1", memory: 2Gi}
  limits: {memory: 2Gi}

service:
  type: ClusterIP
  port: 7450
  annotations: {}

serviceAccount:
  annotations: {} # such as a cloud role, for the backup's bucket

monitoring:
  # The metrics port takes no token, so a NetworkPolicy opens it to this namespace alone.
  networkPolicy: true
  namespace: monitoring
  # For the Prometheus Operator: a PodMonitor, and a PrometheusRule with alerts.yaml.
  prometheusOperator: false
  labels: {}

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
