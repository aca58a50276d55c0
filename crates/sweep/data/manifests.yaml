# The types whose objects come from a manifest or a chart. Each makes a ConfigMap. `--crd` sweeps a manifest field by field.
resources:
  - { type: kubernetes_manifest, case: manifest, base: {} }
  - { type: kubectl_manifest, base: {} }
  - type: helm_release
    base: { name: "{name}", chart: ./chart }
    files:
      chart/Chart.yaml: |
        apiVersion: v2
        name: sweep
        version: 0.1.0
      chart/templates/values.yaml: |
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: {{ .Release.Name }}
        data:
          values: {{ toJson .Values | quote }}

fields:
  - at: kubernetes_manifest.manifest
    vary: true
    values:
      - { apiVersion: v1, kind: ConfigMap, metadata: &named { name: "{name}", namespace: default }, data: { one: a, two: a } }
      - { apiVersion: v1, kind: ConfigMap, metadata: *named, data: { one: b } }
  - { at: kubernetes_manifest.object, skip: is what the provider reads back }
  - { at: kubernetes_manifest.wait, skip: "tells the provider how to wait, and is not sent" }
  - { at: kubernetes_manifest.field_manager, prefer: [name] }
  - { at: kubernetes_manifest.computed_fields, values: [metadata.labels, metadata.annotations] }

  - at: kubectl_manifest.yaml_body
    vary: true
    values:
      - "{ apiVersion: v1, kind: ConfigMap, metadata: { name: {name} }, data: { one: a, two: a } }"
      - "{ apiVersion: v1, kind: ConfigMap, metadata: { name: {name} }, data: { one: b } }"
  - { at: kubectl_manifest.override_namespace, values: [kube-public, default] }
  - { at: kubectl_manifest.field_manager|force_conflicts, with: { server_side_apply: true } }
  - { at: kubectl_manifest.delete_cascade, values: [Foreground, Background] }
  - { at: kubectl_manifest.apply_only, skip: asks the provider to leave the object behind }
  - { at: kubectl_manifest.force_new, skip: asks the provider to replace the object }
  - { at: kubectl_*|helm_*.id, skip: Terraform's own identifier }
  - { at: kubectl_*|helm_*.timeout*|wait*, skip: "tells the provider how to wait, and is not sent" }
  - { at: kubectl_server_version, skip: leaves no object on the cluster }

  - { at: helm_release.namespace, values: [kube-public, default] }
  # The provider merges these into one set of values before Helm sees them.
  - { at: helm_release.values|set|set_list|set_sensitive, same_code: values }
  - { at: helm_release.values, values: ["a: first", "b: second"] }
  - { at: helm_release.set|set_sensitive, needs: [value] }
  - { at: helm_release.set|set_sensitive.type, values: [string, auto] }
  - { at: helm_release.set_wo*, skip: "write-only: by design, a change is sent only with a new revision" }
  - { at: helm_release.postrender, skip: runs a program }
  - at: helm_release.repository*|pass_credentials|keyring|verify|version|devel|dependency_update
    skip: concerns a chart from a repository, and this one is local
