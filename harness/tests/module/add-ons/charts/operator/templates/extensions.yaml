{{- $authority := (genCA "operator" 1).Cert | b64enc }}
{{- $service := dict "name" "operator" "namespace" .Release.Namespace | toJson }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: operator}
webhooks:
{{- range $name, $client := dict
  "service" (printf "{service: %s, caBundle: %s}" $service $authority)
  "url" (printf "{url: 'https://operator.%s.svc/check'}" .Release.Namespace)
  "lenient" (printf "{service: %s}" $service) }}
  - name: {{ $name }}.operator.example
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ eq $name "lenient" | ternary "Ignore" "Fail" }}
    clientConfig: {{ $client }}
    objectSelector:
      matchLabels: {checked-by: {{ $name }}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [configmaps]}]
{{- end }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: queues.operator.example}
spec:
  group: operator.example
  scope: Namespaced
  names: {kind: Queue, plural: queues}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig: {service: {{ $service }}, caBundle: {{ $authority }}}
  versions:
  {{- range list "v1" "v2" }}
    - name: {{ . }}
      served: true
      storage: {{ eq . "v1" }}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {size: {type: integer}}}
  {{- end }}
{{- if .Values.api }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.metrics.operator.example}
spec:
  group: metrics.operator.example
  version: v1
  service: {{ $service }}
  insecureSkipTLSVerify: true
  groupPriorityMinimum: 100
  versionPriority: 100
{{- end }}
