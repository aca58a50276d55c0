description: Setup objects may come from another cluster, and may be ones that every cluster has.
tags: [pass]
setup:
  - apiVersion: v1
    kind: List
    items:
      - apiVersion: v1
        kind: ServiceAccount
        metadata: { name: default, namespace: default, resourceVersion: "7", uid: 0a0a0a0a-0000-4000-8000-000000000001 }
        imagePullSecrets: [{ name: registry }]
      - apiVersion: v1
        kind: ConfigMap
        metadata: { name: kube-root-ca.crt, namespace: default, resourceVersion: "8" }
        data: { ca.crt: of another cluster }
      - apiVersion: v1
        kind: Service
        metadata: { name: given, namespace: default, resourceVersion: "9", creationTimestamp: "2020-01-01T00:00:00Z" }
        spec: { clusterIP: 192.0.2.7, clusterIPs: [192.0.2.7], ports: [{ port: 80 }] }
steps:
  - apply: { file: fixtures/map.tf }
    expect: { live: [{ object: ServiceAccount/default/default, has: { imagePullSecrets: [{ name: registry }] } }] }
  - set: { at: kubernetes_config_map_v1.a.data.one, hcl: '"2"' }
