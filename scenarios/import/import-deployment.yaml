description: An imported Deployment with a volume mount plans no change.
tags: [import]
checks: core
setup:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: web }
    spec:
      replicas: 0
      selector: { matchLabels: { app: web } }
      template:
        metadata: { labels: { app: web } }
        spec:
          # The provider's defaults for these two are true, and the API server leaves them unset in a template.
          automountServiceAccountToken: true
          enableServiceLinks: true
          containers:
            - name: app
              image: example.invalid/app:1
              volumeMounts: [{ name: cache, mountPath: /cache }]
          volumes: [{ name: cache, emptyDir: {} }]
steps:
  - import:
      to: kubernetes_deployment_v1.web
      id: default/web
      hcl: |
        resource "kubernetes_deployment_v1" "web" {
          metadata { name = "web" }
          spec {
            replicas = 0
            selector { match_labels = { app = "web" } }
            template {
              metadata { labels = { app = "web" } }
              spec {
                container {
                  name  = "app"
                  image = "example.invalid/app:1"
                  volume_mount {
                    name       = "cache"
                    mount_path = "/cache"
                  }
                }
                volume {
                  name = "cache"
                  empty_dir {}
                }
              }
            }
          }
          # The cluster does not hold this setting, so no import can read it.
          lifecycle { ignore_changes = [wait_for_rollout] }
        }
