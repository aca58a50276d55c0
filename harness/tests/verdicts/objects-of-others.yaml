description: A resource that only labels an object leaves it as it was, be it a fixture or the cluster's own.
tags: [pass]
setup:
  - { apiVersion: v1, kind: ConfigMap, metadata: { name: given } }
steps:
  - apply: |
      resource "kubernetes_labels" "a" {
        for_each    = toset(["given", "kube-root-ca.crt"])
        api_version = "v1"
        kind        = "ConfigMap"
        metadata { name = each.key }
        labels = { one = "1", two = "2" }
      }
  - patch: { object: ConfigMap/given, merge: { data: { later: "1" } } }
  - remove: kubernetes_labels.a.labels.two
  - remove: kubernetes_labels.a
