description: A node selector, a toleration, an affinity and a spread constraint all go when they are removed.
tags: [removal]
checks: core
steps:
  - apply: { file: ../fixtures/deployment.tf }
  - add:
      to: kubernetes_deployment_v1.web.spec.template.spec
      hcl: |
        node_selector = { disk = "ssd" }
        toleration {
          key      = "dedicated"
          operator = "Exists"
        }
        affinity {
          pod_anti_affinity {
            required_during_scheduling_ignored_during_execution {
              topology_key = "kubernetes.io/hostname"
              label_selector { match_labels = { app = "web" } }
            }
          }
        }
        topology_spread_constraint {
          max_skew           = 1
          topology_key       = "topology.kubernetes.io/zone"
          when_unsatisfiable = "ScheduleAnyway"
        }
  - remove:
      - kubernetes_deployment_v1.web.spec.template.spec.node_selector
      - kubernetes_deployment_v1.web.spec.template.spec.toleration
      - kubernetes_deployment_v1.web.spec.template.spec.affinity
      - kubernetes_deployment_v1.web.spec.template.spec.topology_spread_constraint
