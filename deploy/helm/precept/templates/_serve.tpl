{{/* Refuses values that the schema cannot, or could not explain. */}}
{{- define "precept.check" -}}
{{- if not (and .image.repository (or .image.tag .image.digest)) }}
  {{- fail "set image.repository, and image.tag or image.digest, to the image that you pushed" }}
{{- else if not .store.url }}
  {{- fail "set store.url, as in postgres://precept@db.example.com/precept?sslmode=verify-full" }}
{{- else if regexMatch "://[^/@]*:[^/]*@|[?&](ssl)?password=" .store.url }}
  {{- fail "store.url has a password, which anyone who reads the Deployment would see; put it in the Secret, as PRECEPT_POSTGRES_PASSWORD" }}
{{- else if not .secretName }}
  {{- fail "set secretName to a Secret with PRECEPT_ADMIN_TOKEN, PRECEPT_HASH_KEY, PRECEPT_CHECKPOINT_KEY and PRECEPT_POSTGRES_PASSWORD" }}
{{- else if and .tls.enabled (not .tls.secretName) }}
  {{- fail "set tls.secretName to a TLS Secret; or, where the network is encrypted by other means, tls.enabled to false" }}
{{- else if and (not .tls.enabled) (or .tls.secretName .tls.clientCASecretName) }}
  {{- fail "tls.enabled is false, so the Secrets under tls would not be used; turn it on, or leave them out" }}
{{- else if and .backup.url .backup.claimName }}
  {{- fail "backup.url and backup.claimName each name a place for the copy; give one" }}
{{- end }}
{{- end -}}

{{/* The flags of precept serve, and the files that they name: a list of volumes, each with its mount. */}}
{{- define "precept.serve" -}}
{{- $args := list "serve" "--listen=:7450" "--metrics-listen=:9450" "--log-format=json" (print "--store=" .store.url) }}
{{- $files := list (dict "path" "/tmp" "writable" true "source" (dict "emptyDir" dict)) }}
{{- with .store.caSecretName }}
  {{- $files = append $files (dict "path" "/etc/precept/store-ca" "source" (include "precept.authority" . | fromYaml)) }}
{{- end }}
{{- with .tls.secretName }}
  {{- $args = concat $args (list "--tls-cert=/etc/precept/tls/tls.crt" "--tls-key=/etc/precept/tls/tls.key") }}
  {{- $files = append $files (dict "path" "/etc/precept/tls" "source" (dict "secret" (dict "secretName" .))) }}
{{- end }}
{{- with .tls.clientCASecretName }}
  {{- $args = append $args "--tls-client-ca=/etc/precept/client-ca/ca.crt" }}
  {{- $files = append $files (dict "path" "/etc/precept/client-ca" "source" (include "precept.authority" . | fromYaml)) }}
{{- end }}
{{- with .publicURL }}
  {{- $args = append $args (print "--public-url=" .) }}
{{- end }}
{{- with .backup.url }}
  {{- $args = append $args (print "--backup=" .) }}
{{- end }}
{{- with .backup.claimName }}
  {{- $args = append $args "--backup=/backup/precept" }}
  {{- $files = append $files (dict "path" "/backup" "writable" true "source" (dict "persistentVolumeClaim" (dict "claimName" .))) }}
{{- end }}
{{- range .tenants }}
  {{- $home := print "/etc/precept/tenants/" .name }}
  {{- $args = append $args (print "--tenant=" .name) }}
  {{- range .packs }}
    {{- $pack := print $home "/packs/" .name }}
    {{- $args = append $args (print "--pack=" $pack) }}
    {{- with .volume }}
      {{- $files = append $files (dict "path" $pack "source" .) }}
    {{- end }}
    {{- /* Each folder has a whole ConfigMap, so no list of keys can leave a policy out. */}}
    {{- range $part, $name := .configMaps }}
      {{- $file := dict "path" (print $pack "/" $part) "source" (dict "configMap" (dict "name" $name)) }}
      {{- if eq $part "schema" }}
        {{- $file = merge (dict "path" (print $pack "/schema.yaml") "subPath" "schema.yaml") $file }}
      {{- end }}
      {{- $files = append $files $file }}
    {{- end }}
  {{- end }}
  {{- with .sourcesConfigMap }}
    {{- $args = append $args (print "--sources=" $home "/sources/sources.yaml") }}
    {{- $files = append $files (dict "path" (print $home "/sources") "source" (dict "configMap" (dict "name" .))) }}
  {{- end }}
{{- end }}
{{- toYaml (dict "args" (concat $args .extraArgs) "files" $files) }}
{{- end -}}

{{/* A volume with only the certificate in an authority's Secret, which may hold its key too. */}}
{{- define "precept.authority" -}}
secret:
  secretName: {{ quote . }}
  items: [{key: ca.crt, path: ca.crt}]
{{- end -}}

{{/* The keys that the Secret must have. Without one, each replica would make its own, or print a token to its log. */}}
{{- define "precept.requiredKeys" -}}
- PRECEPT_CHECKPOINT_KEY
{{- range .tenants }}
{{- $suffix := ternary (print "_" (.name | upper | replace "-" "_")) "" (gt (len $.tenants) 1) }}
- PRECEPT_ADMIN_TOKEN{{ $suffix }}
- PRECEPT_HASH_KEY{{ $suffix }}
{{- end }}
{{- if or .backup.url .backup.claimName }}
- PRECEPT_BACKUP_KEY
{{- end }}
{{- end -}}
