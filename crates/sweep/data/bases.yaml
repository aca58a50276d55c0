# The smallest useful resource of each type of hashicorp/kubernetes, in the order of the sweep.
# What the provider's schema requires is added without being listed. `{name}` is the object's name.
resources:
  - type: kubernetes_config_map_v1
    aliases: [kubernetes_config_map]
    kind: v1/ConfigMap
    base: &named { metadata: { name: "{name}" } }

  # Workloads start no pods, and nothing waits for them.
  - type: kubernetes_deployment_v1
    aliases: [kubernetes_deployment]
    kind: apps/v1/Deployment
    base: &deployment
      wait_for_rollout: false
      metadata: { name: "{name}" }
      spec:
        replicas: "0"
        selector: &selector { match_labels: { app: "{name}" } }
        template: &template
          metadata: &labelled { labels: { app: "{name}" } }
          spec:
            container: &container { name: app, image: "sweep.invalid/app:1" }
  - type: kubernetes_stateful_set_v1
    aliases: [kubernetes_stateful_set]
    kind: apps/v1/StatefulSet
    base: *deployment
  - type: kubernetes_daemon_set_v1
    aliases: [kubernetes_daemonset]
    kind: apps/v1/DaemonSet
    base:
      wait_for_rollout: false
      metadata: { name: "{name}" }
      spec:
        selector: *selector
        template:
          metadata: *labelled
          spec: { container: *container, node_selector: { sweep.invalid/node: none } }
  - type: kubernetes_replication_controller_v1
    aliases: [kubernetes_replication_controller]
    kind: v1/ReplicationController
    base:
      metadata: { name: "{name}", labels: { app: "{name}" } }
      spec: { replicas: 0, selector: { app: "{name}" }, template: *template }
  - type: kubernetes_cron_job_v1
    kind: batch/v1/CronJob
    base:
      metadata: { name: "{name}" }
      spec:
        schedule: 0 0 29 2 *
        job_template:
          metadata: *labelled
          spec:
            template: &job-template { metadata: *labelled, spec: { container: *container } }
  - type: kubernetes_job_v1
    aliases: [kubernetes_job]
    kind: batch/v1/Job
    base:
      wait_for_completion: false
      metadata: { name: "{name}" }
      spec: { parallelism: 0, template: *job-template }
  - type: kubernetes_pod_v1
    aliases: [kubernetes_pod]
    kind: v1/Pod
    base:
      target_state: [Pending, Running]
      metadata: { name: "{name}" }
      spec: { container: *container }

  - { type: kubernetes_secret_v1, aliases: [kubernetes_secret], kind: v1/Secret, base: *named }
  - { type: kubernetes_namespace_v1, aliases: [kubernetes_namespace], kind: v1/Namespace, base: *named }
  - { type: kubernetes_service_account_v1, aliases: [kubernetes_service_account], kind: v1/ServiceAccount, base: *named }
  - { type: kubernetes_limit_range_v1, aliases: [kubernetes_limit_range], kind: v1/LimitRange, base: *named }
  - { type: kubernetes_resource_quota_v1, aliases: [kubernetes_resource_quota], kind: v1/ResourceQuota, base: *named }

  - type: kubernetes_cluster_role_v1
    aliases: [kubernetes_cluster_role]
    kind: rbac.authorization.k8s.io/v1/ClusterRole
    base: *named
  - { type: kubernetes_role_v1, aliases: [kubernetes_role], kind: rbac.authorization.k8s.io/v1/Role, base: *named }
  - type: kubernetes_cluster_role_binding_v1
    aliases: [kubernetes_cluster_role_binding]
    kind: rbac.authorization.k8s.io/v1/ClusterRoleBinding
    base: &binding
      metadata: { name: "{name}" }
      role_ref: { api_group: rbac.authorization.k8s.io, kind: ClusterRole, name: sweep-no-such-role }
      subject: { kind: ServiceAccount, name: sweep }
  - type: kubernetes_role_binding_v1
    aliases: [kubernetes_role_binding]
    kind: rbac.authorization.k8s.io/v1/RoleBinding
    base: *binding

  - type: kubernetes_service_v1
    aliases: [kubernetes_service]
    kind: v1/Service
    base:
      wait_for_load_balancer: false
      metadata: { name: "{name}" }
      spec: { port: { port: 80 } }
  - { type: kubernetes_endpoints_v1, aliases: [kubernetes_endpoints], kind: v1/Endpoints, base: *named }
  - type: kubernetes_endpoint_slice_v1
    kind: discovery.k8s.io/v1/EndpointSlice
    base: { metadata: { name: "{name}" }, address_type: IPv4, port: { port: "80", app_protocol: http } }
  - type: kubernetes_ingress_v1
    kind: networking.k8s.io/v1/Ingress
    base:
      metadata: { name: "{name}" }
      spec:
        default_backend: { service: { name: web, port: { number: 80 } } }
  - type: kubernetes_ingress_class_v1
    aliases: [kubernetes_ingress_class]
    kind: networking.k8s.io/v1/IngressClass
    base: *named
  - type: kubernetes_network_policy_v1
    aliases: [kubernetes_network_policy]
    kind: networking.k8s.io/v1/NetworkPolicy
    base:
      metadata: { name: "{name}" }
      spec: { policy_types: [Ingress, Egress], pod_selector: *selector }

  - type: kubernetes_horizontal_pod_autoscaler_v2
    aliases: [kubernetes_horizontal_pod_autoscaler]
    kind: autoscaling/v2/HorizontalPodAutoscaler
    base: &autoscaler
      metadata: { name: "{name}" }
      spec:
        max_replicas: 5
        scale_target_ref: { api_version: apps/v1, kind: Deployment, name: "{name}" }
        metric: { type: Resource, resource: { name: cpu, target: { type: Utilization, average_utilization: 50 } } }
  - { type: kubernetes_horizontal_pod_autoscaler_v1, kind: autoscaling/v1/HorizontalPodAutoscaler, base: *autoscaler }
  - type: kubernetes_horizontal_pod_autoscaler_v2beta2
    kind: autoscaling/v2beta2/HorizontalPodAutoscaler
    base: *autoscaler
  - type: kubernetes_pod_disruption_budget_v1
    kind: policy/v1/PodDisruptionBudget
    base: { metadata: { name: "{name}" }, spec: { selector: *selector } }
  - type: kubernetes_priority_class_v1
    aliases: [kubernetes_priority_class]
    kind: scheduling.k8s.io/v1/PriorityClass
    base: *named
  - { type: kubernetes_runtime_class_v1, kind: node.k8s.io/v1/RuntimeClass, base: *named }

  - type: kubernetes_persistent_volume_v1
    aliases: [kubernetes_persistent_volume]
    kind: v1/PersistentVolume
    base:
      metadata: { name: "{name}" }
      # Too small for the claims that a StatefulSet leaves on the cluster. A volume that is bound cannot be deleted.
      spec: { access_modes: [ReadWriteOnce], capacity: { storage: 1Mi } }
  - type: kubernetes_persistent_volume_claim_v1
    aliases: [kubernetes_persistent_volume_claim]
    kind: v1/PersistentVolumeClaim
    base: { wait_until_bound: false, metadata: { name: "{name}" } }
  - type: kubernetes_storage_class_v1
    aliases: [kubernetes_storage_class]
    kind: storage.k8s.io/v1/StorageClass
    base: { metadata: { name: "{name}" }, storage_provisioner: sweep.invalid/none }
  - type: kubernetes_csi_driver_v1
    kind: storage.k8s.io/v1/CSIDriver
    base: { metadata: { name: "{name}" }, spec: { attach_required: true } }

  # Webhooks, policies and API services are for a group that nothing serves, and name no address off this machine.
  - type: kubernetes_mutating_webhook_configuration_v1
    aliases: [kubernetes_mutating_webhook_configuration]
    kind: admissionregistration.k8s.io/v1/MutatingWebhookConfiguration
    base: &webhook
      metadata: { name: "{name}" }
      webhook: { name: hook.sweep.invalid, admission_review_versions: [v1], side_effects: None }
  - type: kubernetes_validating_webhook_configuration_v1
    aliases: [kubernetes_validating_webhook_configuration]
    kind: admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration
    base: *webhook
  - type: kubernetes_validating_admission_policy_v1
    kind: admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy
    base: { metadata: { name: "{name}" }, spec: { failure_policy: Ignore } }
  - type: kubernetes_api_service_v1
    aliases: [kubernetes_api_service]
    kind: apiregistration.k8s.io/v1/APIService
    base:
      metadata: { name: "v1.{name}.sweep.invalid" }
      spec: { group: "{name}.sweep.invalid", version: v1, group_priority_minimum: 1, version_priority: 1 }

  # No supported cluster serves these versions. A base that fails is a skip only if its kind is named and not served.
  - { type: kubernetes_cron_job, kind: batch/v1beta1/CronJob, base: *named }
  - { type: kubernetes_certificate_signing_request, kind: certificates.k8s.io/v1beta1/CertificateSigningRequest, base: *named }
  - { type: kubernetes_csi_driver, kind: storage.k8s.io/v1beta1/CSIDriver, base: *named }
  - { type: kubernetes_ingress, kind: extensions/v1beta1/Ingress, base: *named }
  - { type: kubernetes_pod_disruption_budget, kind: policy/v1beta1/PodDisruptionBudget, base: *named }
  - type: kubernetes_pod_security_policy_v1beta1
    aliases: [kubernetes_pod_security_policy]
    kind: policy/v1beta1/PodSecurityPolicy
    base: *named
