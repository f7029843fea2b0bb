{{- include "precept.check" .Values }}
{{- $serve := include "precept.serve" .Values | fromYaml }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "precept.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: {{ .Values.strategy }}
    {{- if eq .Values.strategy "RollingUpdate" }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels:
      {{- include "precept.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "precept.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ include "precept.name" . | quote }}
      automountServiceAccountToken: false
      enableServiceLinks: false # they would be variables that start with PRECEPT_
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: precept
          {{- with .Values.image }}
          image: {{ print .repository (ternary (print "@" .digest) (print ":" .tag) (not (empty .digest))) | quote }}
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            {{- toYaml $serve.args | nindent 12 }}
          envFrom:
            - secretRef: {name: {{ quote .Values.secretName }}}
          env:
            {{- range include "precept.requiredKeys" .Values | fromYamlArray }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef: {name: {{ quote $.Values.secretName }}, key: {{ . }}}
            {{- end }}
            {{- if .Values.store.caSecretName }}
            - {name: PGSSLROOTCERT, value: /etc/precept/store-ca/ca.crt}
            - {name: PGSSLMODE, value: verify-full}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: api, containerPort: 7450}
            - {name: metrics, containerPort: 9450}
          # The probes use the metrics port, which asks for no client certificate. Nothing answers until the packs are loaded.
          startupProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          lifecycle:
            preStop:
              sleep: {seconds: 5} # until the Service has stopped sending calls
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            {{- range $i, $file := $serve.files }}
            - name: files-{{ $i }}
              mountPath: {{ quote .path }}
              readOnly: {{ not .writable }}
              {{- with .subPath }}
              subPath: {{ . }}
              {{- end }}
            {{- end }}
      volumes:
        {{- range $i, $file := $serve.files }}
        - name: files-{{ $i }}
          {{- toYaml .source | nindent 10 }}
        {{- end }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "precept.selector" $ | nindent 14 }}
        {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
