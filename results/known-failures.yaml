# Findings that tfconform expects. `--bless` updates this file, and keeps its comments and reasons.
format: 4
checks: [faithful, drift, import, neighbours, recovery, unknown, sensitive, data-source, wait]
suite: [built-in]
scenarios:
  aggregation-rule-last:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The provider sends an empty aggregation rule in place of none, which the API server refuses.
      findings:
        - invariant: applies
          resource: kubernetes_cluster_role_v1.viewer
          kind: error
          error: "Failed to update ClusterRole: ClusterRole.rbac.authorization.k8s.io \"suite-viewer\" is invalid: aggregationRule.clusterRoleSelectors: Required value: at least one clusterRoleSelector required if aggregationRule is non-nil"
  autoscaler-behavior-removed:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The behavior block is optional and computed, so removing it plans nothing and the old value stays.
      findings:
        - invariant: removal
          resource: kubernetes_horizontal_pod_autoscaler_v2.web
          object: HorizontalPodAutoscaler/default/web
          path: /spec/behavior/scaleDown/policies/0/periodSeconds
        - invariant: removal
          resource: kubernetes_horizontal_pod_autoscaler_v2.web
          object: HorizontalPodAutoscaler/default/web
          path: /spec/behavior/scaleDown/policies/0/type
        - invariant: removal
          resource: kubernetes_horizontal_pod_autoscaler_v2.web
          object: HorizontalPodAutoscaler/default/web
          path: /spec/behavior/scaleDown/policies/0/value
        - invariant: removal
          resource: kubernetes_horizontal_pod_autoscaler_v2.web
          object: HorizontalPodAutoscaler/default/web
          path: /spec/behavior/scaleDown/selectPolicy
        - invariant: removal
          resource: kubernetes_horizontal_pod_autoscaler_v2.web
          object: HorizontalPodAutoscaler/default/web
          path: /spec/behavior/scaleDown/stabilizationWindowSeconds
        - invariant: removal
          resource: kubernetes_horizontal_pod_autoscaler_v2.web
          object: HorizontalPodAutoscaler/default/web
          path: /spec/behavior/scaleUp/policies/0/periodSeconds
        - invariant: removal
          resource: kubernetes_horizontal_pod_autoscaler_v2.web
          object: HorizontalPodAutoscaler/default/web
          path: /spec/behavior/scaleUp/policies/0/value
        - invariant: removal
          resource: kubernetes_horizontal_pod_autoscaler_v2.web
          object: HorizontalPodAutoscaler/default/web
          path: /spec/behavior/scaleUp/policies/1
        - invariant: removal
          resource: kubernetes_horizontal_pod_autoscaler_v2.web
          object: HorizontalPodAutoscaler/default/web
          path: /spec/behavior/scaleUp/selectPolicy
  binding-subject-other-kind:
    - provider: kubernetes
      versions: ">=2.23"
      reason: A subject's api_group is computed, so it stays behind for the subject that takes its place.
      findings:
        - invariant: applies
          resource: kubernetes_role_binding_v1.readers
          kind: error
          error: "Failed to update RoleBinding: RoleBinding.rbac.authorization.k8s.io \"readers\" is invalid: subjects[1].apiGroup: Unsupported value: \"rbac.authorization.k8s.io\": supported values: \"\""
  claim-empty-class:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The empty name is not sent, so the claim gets the cluster's default class, if there is one.
      link: https://github.com/hashicorp/terraform-provider-kubernetes/issues/1379
      findings:
        - invariant: expect
          resource: kubernetes_persistent_volume_claim_v1.data
          object: PersistentVolumeClaim/default/data
          path: /spec/storageClassName
    - provider: kubernetes
      versions: ">=2.23"
      reason: An empty storage class is not sent.
      link: https://github.com/hashicorp/terraform-provider-kubernetes/issues/1379
      findings:
        - invariant: faithful
          resource: kubernetes_persistent_volume_claim_v1.data
          object: PersistentVolumeClaim/default/data
          path: /spec/storageClassName
    - provider: kubernetes
      versions: ">=2.23"
      reason: An empty storage class counts as no value, so a class that someone sets is kept.
      link: https://github.com/hashicorp/terraform-provider-kubernetes/issues/1379
      findings:
        - invariant: drift
          resource: kubernetes_persistent_volume_claim_v1.data
          object: PersistentVolumeClaim/default/data
          path: /spec/storageClassName
  cron-job-after-an-upgrade:
    - provider: kubernetes
      versions: "3.1.0"
      reason: The default of backoff_limit changed.
      findings:
        - invariant: upgrade
          resource: kubernetes_cron_job_v1.report
          object: CronJob/default/report
          path: spec[0].job_template[0].spec[0].backoff_limit
  cron-job-template-annotation:
    - provider: kubernetes
      versions: ">=2.23, <2.25"
      reason: The update does not put the annotation on the job template. Fixed in 2.25.0.
      findings:
        - invariant: update
          resource: kubernetes_cron_job_v1.report
          object: CronJob/default/report
          path: /spec/jobTemplate/metadata/annotations
  deployment-strategy-removed:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The strategy block is optional and computed, so removing it plans nothing and the old value stays.
      findings:
        - invariant: removal
          resource: kubernetes_deployment_v1.web
          object: Deployment/default/web
          path: /spec/strategy/rollingUpdate
        - invariant: removal
          resource: kubernetes_deployment_v1.web
          object: Deployment/default/web
          path: /spec/strategy/type
  disruption-budget-changed:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The schema forces a replacement for any change to the spec, so the pods are briefly without a budget.
      findings:
        - invariant: in-place
          resource: kubernetes_pod_disruption_budget_v1.web
          object: PodDisruptionBudget/default/web
          path: spec[0].max_unavailable
  empty-list-dropped:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The provider plans an empty list and returns null for the dropped one. Listing the field in computed_fields avoids it.
      link: https://github.com/hashicorp/terraform-provider-kubernetes/issues/1719
      findings:
        - invariant: consistent
          resource: kubernetes_manifest.widget
          path: object.spec.zones
  env-from-empty:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The provider panics on the empty block, which reaches it as nil.
      link: https://github.com/hashicorp/terraform-provider-kubernetes/issues/850
      findings:
        - invariant: no-crash
          kind: crash
          error: "panic: interface conversion: interface {} is nil, not map[string]interface {} in kubernetes.expandContainerEnvFrom"
  escalation-ban-watched:
    - provider: kubernetes
      versions: ">=2.23"
      reason: An absent allowPrivilegeEscalation is read as false, though it means true.
      findings:
        - invariant: drift
          resource: kubernetes_deployment_v1.web
          object: Deployment/default/web
          path: /spec/template/spec/containers/0/securityContext/allowPrivilegeEscalation
  false-dropped:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The provider plans false and returns null for the dropped field.
      findings:
        - invariant: consistent
          resource: kubernetes_manifest.widget
          path: object.spec.paused
  finalizer-no-schema:
    - provider: kubernetes
      versions: ">=2.23"
      reason: With no schema the planned object is the manifest alone, so the finalizer is a difference, and any difference forces a replacement.
      link: https://github.com/hashicorp/terraform-provider-kubernetes/issues/1669
      findings:
        - invariant: zero-diff
          resource: kubernetes_manifest.note
          object: Note/default/one
          path: object.metadata.finalizers
  finalizer-no-schema-computed-fields:
    - provider: kubernetes
      versions: ">=2.23"
      reason: With no schema the finalizer forces a replacement, and computed_fields has no effect on a field that the manifest lacks.
      link: https://github.com/hashicorp/terraform-provider-kubernetes/issues/1669
      findings:
        - invariant: zero-diff
          resource: kubernetes_manifest.note
          object: Note/default/one
          path: object.metadata.finalizers
  finalizer-no-schema-ignore-changes:
    - provider: kubernetes
      versions: ">=2.23"
      reason: With no schema the finalizer forces a replacement. The difference is in `object`, which the provider computes, so ignore_changes does not hide it.
      link: https://github.com/hashicorp/terraform-provider-kubernetes/issues/1378
      findings:
        - invariant: zero-diff
          resource: kubernetes_manifest.note
          object: Note/default/one
          path: object.metadata.finalizers
  finalizer-no-schema-import:
    - provider: kubernetes
      versions: ">=2.23"
      reason: With no schema any change to `manifest` or `object` forces a replacement, even the apply that completes an import.
      findings:
        - invariant: in-place
          resource: kubernetes_manifest.note
          object: Note/default/one
          path: object
        - invariant: expect
          path: plan
  finalizer-no-schema-webhook:
    - provider: kubernetes
      versions: ">=2.23"
      reason: With no schema the object's type is taken from the manifest, and the created object, with its finalizer, does not fit that type.
      findings:
        - invariant: consistent
          resource: kubernetes_manifest.note
          path: object
  helm-value-last:
    - provider: helm
      versions: ">=3.1.2"
      reason: An upgrade with no values reuses the last release's, although reuse_values is false. Setting reset_values avoids it.
      link: https://github.com/hashicorp/terraform-provider-helm/issues/1624
      findings:
        - invariant: removal
          resource: helm_release.greeter
          object: ConfigMap/default/greeter
          path: /data/greeting
  import-a-kind-with-no-schema:
    - provider: kubernetes
      versions: ">=2.23"
      reason: A manifest without a schema is replaced after an import.
      findings:
        - invariant: import
          resource: kubernetes_manifest.note
          object: Note/default/one
          path: manifest
    - provider: kubernetes
      versions: ">=2.23"
      reason: A manifest cannot be planned with an unknown value whose type no schema gives.
      findings:
        - invariant: unknown
          resource: kubernetes_manifest.note
          path: manifest.metadata.name
        - invariant: unknown
          resource: kubernetes_manifest.note
          path: manifest.metadata.namespace
        - invariant: unknown
          resource: kubernetes_manifest.note
          path: manifest.spec.text
  import-deployment:
    - provider: kubernetes
      versions: "2.23.0"
      reason: The import leaves an empty timeouts block in the state, which the next plan removes.
      findings:
        - invariant: zero-diff
          resource: kubernetes_deployment_v1.web
          object: Deployment/default/web
          path: timeouts
  limits-removed:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The attribute is optional and computed, so removing it plans nothing.
      link: https://github.com/hashicorp/terraform-provider-kubernetes/issues/1568
      findings:
        - invariant: removal
          resource: kubernetes_deployment_v1.web
          object: Deployment/default/web
          path: /spec/template/spec/containers/0/resources/limits
  manifest-free-form-key:
    - provider: kubernetes
      versions: ">=2.23, <2.33"
      reason: Any change below a property with x-kubernetes-preserve-unknown-fields forces a replacement. Fixed in 2.33.0.
      findings:
        - invariant: in-place
          resource: kubernetes_manifest.widget
          object: Widget/default/one
          path: manifest.spec.options
  manifest-free-form-value:
    - provider: kubernetes
      versions: ">=2.23, <2.33"
      reason: Any change below a property with x-kubernetes-preserve-unknown-fields forces a replacement. Fixed in 2.33.0.
      link: https://github.com/hashicorp/terraform-provider-kubernetes/pull/2437
      findings:
        - invariant: in-place
          resource: kubernetes_manifest.widget
          object: Widget/default/one
          path: manifest.spec.options
  namespace-first-label:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The first label or annotation replaces the whole map.
      findings:
        - invariant: neighbours
          resource: kubernetes_namespace_v1.team
          object: Namespace/team
          path: /metadata/labels/pod-security.kubernetes.io~1audit
  non-root-from-the-pod:
    - provider: kubernetes
      versions: ">=2.23"
      reason: A container's security context always gets runAsNonRoot, which overrides the pod's.
      findings:
        - invariant: faithful
          resource: kubernetes_deployment_v1.web
          object: Deployment/default/web
          path: /spec/template/spec/containers/0/securityContext/runAsNonRoot
  null-list:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The provider takes the null for a field that was just removed, and plans it as unknown every time.
      findings:
        - invariant: zero-diff
          resource: kubernetes_manifest.widget
          object: Widget/default/one
          path: object.spec.zones
  password-rotated:
    - provider: kubernetes
      versions: ">=2.38"
      engines: { terraform: ">=1.12" }
      reason: If the read after a create fails, the state gets an empty identity, and every later plan fails.
      findings:
        - invariant: recovery
          resource: kubernetes_secret_v1.login
          kind: after-failed-create/error
          error: "Unexpected Identity Change: During the read operation, the Terraform Provider unexpectedly returned a different identity then the previously stored one."
  password-rotated-write-only:
    - provider: kubernetes
      versions: "3.1.0 || 2.38.0"
      reason: The provider that the tests upgrade from, 2.19.0, has no write-only attributes.
      unchecked:
        - check: upgrade
    - provider: kubernetes
      versions: ">=2.38"
      reason: A failed update stores the new revision of the write-only value.
      findings:
        - invariant: recovery
          resource: kubernetes_secret_v1.login
          object: Secret/default/login
          path: /data/password
  projected-shared-sources:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The provider sends one source for each and reads them back as two blocks, which never match the one that is configured.
      link: https://github.com/hashicorp/terraform-provider-kubernetes/issues/2339
      findings:
        - invariant: zero-diff
          resource: kubernetes_deployment_v1.web
          object: Deployment/default/web
          path: spec[0].template[0].spec[0].volume[0].projected[0].sources[0].config_map[0]
        - invariant: zero-diff
          resource: kubernetes_deployment_v1.web
          object: Deployment/default/web
          path: spec[0].template[0].spec[0].volume[0].projected[0].sources[1]
  pull-secret-last:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The attribute is optional and computed, so removing it plans nothing.
      link: https://github.com/hashicorp/terraform-provider-kubernetes/issues/2445
      findings:
        - invariant: removal
          resource: kubernetes_deployment_v1.web
          object: Deployment/default/web
          path: /spec/template/spec/imagePullSecrets
  read-class-of-two-terms:
    - provider: kubernetes
      versions: ">=2.23"
      reason: A StorageClass is read with only the first of its topology terms.
      findings:
        - invariant: data-source
          resource: data.kubernetes_storage_class_v1.racks
          object: StorageClass/suite-racks
          path: /allowedTopologies/0
  readiness-gate-last:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The attribute is optional and computed, so removing it plans nothing.
      findings:
        - invariant: removal
          resource: kubernetes_deployment_v1.web
          object: Deployment/default/web
          path: /spec/template/spec/readinessGates
  secret-import-binary:
    - provider: kubernetes
      versions: ">=2.23"
      reason: An import does not fill binary_data.
      findings:
        - invariant: import
          resource: kubernetes_secret_v1.login
          object: Secret/default/login
          path: binary_data
  sensitive-in-a-manifest:
    - provider: kubernetes
      versions: "2.23.0"
      reason: A delete of an object that is gone is an error.
      findings:
        - invariant: recovery
          resource: kubernetes_manifest.settings
          object: ConfigMap/default/settings
          kind: deleted-before-destroy/apply-fails
    - provider: kubernetes
      versions: ">=2.23"
      reason: The computed object repeats the manifest without its marks.
      findings:
        - invariant: sensitive
          resource: kubernetes_manifest.settings
          path: object.data.endpoint
    - provider: kubernetes
      versions: ">=2.38"
      reason: The error of a failed read prints the whole object.
      findings:
        - invariant: sensitive
          resource: kubernetes_manifest.settings
          kind: in-diagnostic
  service-account-name-removed:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The attribute is optional and computed, so removing it plans nothing.
      findings:
        - invariant: removal
          resource: kubernetes_deployment_v1.web
          object: Deployment/default/web
          path: /spec/template/spec/serviceAccount
        - invariant: removal
          resource: kubernetes_deployment_v1.web
          object: Deployment/default/web
          path: /spec/template/spec/serviceAccountName
  service-target-port-removed:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The attribute is optional and computed, so removing it plans nothing.
      findings:
        - invariant: removal
          resource: kubernetes_service_v1.web
          object: Service/default/web
          path: /spec/ports/0/targetPort
  type-autoscaler:
    - provider: kubernetes
      versions: ">=2.23"
      reason: An unset stabilization window is sent as 0.
      findings:
        - invariant: faithful
          resource: kubernetes_horizontal_pod_autoscaler_v2.web
          object: HorizontalPodAutoscaler/default/web
          path: /spec/behavior/scaleDown/stabilizationWindowSeconds
    - provider: kubernetes
      versions: ">=2.38"
      engines: { terraform: ">=1.12" }
      reason: If the read after a create fails, the state gets an empty identity, and every later plan fails.
      findings:
        - invariant: recovery
          resource: kubernetes_horizontal_pod_autoscaler_v2.web
          kind: after-failed-create/error
          error: "Unexpected Identity Change: During the read operation, the Terraform Provider unexpectedly returned a different identity then the previously stored one."
  type-cluster-role:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The aggregation rule is read only if the object has one.
      findings:
        - invariant: drift
          resource: kubernetes_cluster_role_v1.viewer
          object: ClusterRole/suite-viewer
          path: /aggregationRule
    - provider: kubernetes
      versions: ">=2.38"
      engines: { terraform: ">=1.12" }
      reason: If the read after a create fails, the state gets an empty identity, and every later plan fails.
      findings:
        - invariant: recovery
          resource: kubernetes_cluster_role_v1.viewer
          kind: after-failed-create/error
          error: "Unexpected Identity Change: During the read operation, the Terraform Provider unexpectedly returned a different identity then the previously stored one."
  type-config-map:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The first label or annotation replaces the whole map.
      findings:
        - invariant: neighbours
          resource: kubernetes_config_map_v1.settings
          object: ConfigMap/default/settings
          path: /metadata/annotations/neighbour.kubernetes.io~1tfconform
    - provider: kubernetes
      versions: ">=2.23"
      reason: The first value of a map is dropped if it is unknown at plan.
      findings:
        - invariant: unknown
          resource: kubernetes_config_map_v1.settings
          object: ConfigMap/default/settings
          path: /metadata/annotations
    - provider: kubernetes
      versions: ">=2.38"
      engines: { terraform: ">=1.12" }
      reason: If the read after a create fails, the state gets an empty identity, and every later plan fails.
      findings:
        - invariant: recovery
          resource: kubernetes_config_map_v1.settings
          kind: after-failed-create/error
          error: "Unexpected Identity Change: During the read operation, the Terraform Provider unexpectedly returned a different identity then the previously stored one."
  type-cron-job:
    - provider: kubernetes
      versions: ">=2.23"
      reason: An update replaces the whole object.
      findings:
        - invariant: neighbours
          resource: kubernetes_cron_job_v1.report
          object: CronJob/default/report
          path: /metadata/annotations/neighbour.kubernetes.io~1tfconform
        - invariant: neighbours
          resource: kubernetes_cron_job_v1.report
          object: CronJob/default/report
          path: /metadata/finalizers
        - invariant: neighbours
          resource: kubernetes_cron_job_v1.report
          object: CronJob/default/report
          path: /metadata/labels/neighbour.kubernetes.io~1tfconform
        - invariant: neighbours
          resource: kubernetes_cron_job_v1.report
          object: CronJob/default/report
          path: /metadata/ownerReferences
        - invariant: neighbours
          resource: kubernetes_cron_job_v1.report
          object: CronJob/default/report
          path: /spec/jobTemplate/spec/template/spec/setHostnameAsFQDN
    - provider: kubernetes
      versions: ">=2.23"
      reason: A delete of an object that is gone is an error.
      findings:
        - invariant: recovery
          resource: kubernetes_cron_job_v1.report
          object: CronJob/default/report
          kind: deleted-before-destroy/apply-fails
    - provider: kubernetes
      versions: ">=2.38"
      reason: The first value of a map is dropped if it is unknown at plan.
      findings:
        - invariant: unknown
          resource: kubernetes_cron_job_v1.report
          object: CronJob/default/report
          path: /spec/jobTemplate/metadata/annotations
    - provider: kubernetes
      versions: ">=2.38"
      engines: { terraform: ">=1.12" }
      reason: If the read after a create fails, the state gets an empty identity, and every later plan fails.
      findings:
        - invariant: recovery
          resource: kubernetes_cron_job_v1.report
          kind: after-failed-create/error
          error: "Unexpected Identity Change: During the read operation, the Terraform Provider unexpectedly returned a different identity then the previously stored one."
    - provider: kubernetes
      versions: ">=2.23, <2.25"
      reason: The update does not put the annotation on the job template. Fixed in 2.25.0.
      findings:
        - invariant: update
          resource: kubernetes_cron_job_v1.report
          object: CronJob/default/report
          path: /spec/jobTemplate/metadata/annotations
    - provider: kubernetes
      versions: "2.23.0"
      reason: The job template's annotations are not read back.
      findings:
        - invariant: drift
          resource: kubernetes_cron_job_v1.report
          object: CronJob/default/report
          path: /spec/jobTemplate/metadata/annotations/suite.example~1owner
        - invariant: import
          resource: kubernetes_cron_job_v1.report
          object: CronJob/default/report
          path: /spec/jobTemplate/metadata/annotations/suite.example~1owner
  type-daemon-set:
    - provider: kubernetes
      versions: ">=2.23"
      reason: An update drops the pod template's fields that the provider has no attribute for.
      findings:
        - invariant: neighbours
          resource: kubernetes_daemon_set_v1.agent
          object: DaemonSet/default/agent
          path: /spec/template/spec/setHostnameAsFQDN
    - provider: kubernetes
      versions: ">=2.23"
      reason: The id is stored only after a read that may fail.
      findings:
        - invariant: recovery
          resource: kubernetes_daemon_set_v1.agent
          object: DaemonSet/default/agent
          kind: failed-read-back/not-in-state
  type-deployment:
    - provider: kubernetes
      versions: ">=2.23"
      reason: An update drops the pod template's fields that the provider has no attribute for.
      findings:
        - invariant: neighbours
          resource: kubernetes_deployment_v1.web
          object: Deployment/default/web
          path: /spec/template/spec/setHostnameAsFQDN
    - provider: kubernetes
      versions: ">=2.23"
      reason: The first value of a map is dropped if it is unknown at plan.
      findings:
        - invariant: unknown
          resource: kubernetes_deployment_v1.web
          object: Deployment/default/web
          path: /spec/template/spec/containers/0/resources/limits
        - invariant: unknown
          resource: kubernetes_deployment_v1.web
          object: Deployment/default/web
          path: /spec/template/spec/containers/0/resources/requests
    - provider: kubernetes
      versions: ">=2.38"
      engines: { terraform: ">=1.12" }
      reason: If the read after a create fails, the state gets an empty identity, and every later plan fails.
      findings:
        - invariant: recovery
          resource: kubernetes_deployment_v1.web
          kind: after-failed-create/error
          error: "Unexpected Identity Change: During the read operation, the Terraform Provider unexpectedly returned a different identity then the previously stored one."
  type-deployment-unversioned:
    - provider: kubernetes
      versions: ">=2.23"
      reason: An update drops the pod template's fields that the provider has no attribute for.
      findings:
        - invariant: neighbours
          resource: kubernetes_deployment.web
          object: Deployment/default/web
          path: /spec/template/spec/setHostnameAsFQDN
    - provider: kubernetes
      versions: ">=2.38"
      engines: { terraform: ">=1.12" }
      reason: If the read after a create fails, the state gets an empty identity, and every later plan fails.
      findings:
        - invariant: recovery
          resource: kubernetes_deployment.web
          kind: after-failed-create/error
          error: "Unexpected Identity Change: During the read operation, the Terraform Provider unexpectedly returned a different identity then the previously stored one."
  type-disruption-budget:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The first label or annotation replaces the whole map.
      findings:
        - invariant: neighbours
          resource: kubernetes_pod_disruption_budget_v1.web
          object: PodDisruptionBudget/default/web
          path: /metadata/labels/neighbour.kubernetes.io~1tfconform
    - provider: kubernetes
      versions: ">=2.23"
      reason: The first value of a map is dropped if it is unknown at plan.
      findings:
        - invariant: unknown
          resource: kubernetes_pod_disruption_budget_v1.web
          object: PodDisruptionBudget/default/web
          path: /metadata/labels
  type-helm-release:
    - provider: helm
      versions: "3.1.2"
      reason: An import does not read the values of a release.
      link: https://github.com/hashicorp/terraform-provider-helm/issues/1086
      findings:
        - invariant: import
          resource: helm_release.greeter
          path: values
    - provider: helm
      versions: "3.1.2"
      reason: A failed install leaves the name taken and the state empty.
      findings:
        - invariant: recovery
          resource: helm_release.greeter
          kind: after-failed-create/error
          error: installation failed
    - provider: helm
      versions: "3.1.2"
      reason: A failed read is taken for a release that is gone.
      findings:
        - invariant: recovery
          resource: helm_release.greeter
          object: ConfigMap/default/greeter
          kind: failed-refresh/not-in-state
    - provider: helm
      versions: "3.1.2"
      reason: An upgrade succeeds although a delete failed.
      findings:
        - invariant: recovery
          resource: helm_release.greeter
          object: ServiceAccount/default/greeter
          kind: after-failed-update/extra-object
    - provider: helm
      versions: "3.1.2"
      reason: A release cannot be planned with an unknown chart.
      findings:
        - invariant: unknown
          resource: helm_release.greeter
          path: chart
    - provider: helm
      versions: ">=3.1.2"
      reason: An import does not read the values of a release.
      link: https://github.com/hashicorp/terraform-provider-helm/issues/1086
      findings:
        - invariant: import
          resource: helm_release.greeter
          path: set
  type-ingress:
    - provider: kubernetes
      versions: ">=2.23"
      reason: An update replaces the whole object.
      findings:
        - invariant: neighbours
          resource: kubernetes_ingress_v1.site
          object: Ingress/default/site
          path: /metadata/annotations/neighbour.kubernetes.io~1tfconform
        - invariant: neighbours
          resource: kubernetes_ingress_v1.site
          object: Ingress/default/site
          path: /metadata/finalizers
        - invariant: neighbours
          resource: kubernetes_ingress_v1.site
          object: Ingress/default/site
          path: /metadata/labels/neighbour.kubernetes.io~1tfconform
        - invariant: neighbours
          resource: kubernetes_ingress_v1.site
          object: Ingress/default/site
          path: /metadata/ownerReferences
    - provider: kubernetes
      versions: ">=2.23"
      reason: A delete of an object that is gone is an error.
      findings:
        - invariant: recovery
          resource: kubernetes_ingress_v1.site
          object: Ingress/default/site
          kind: deleted-before-destroy/apply-fails
    - provider: kubernetes
      versions: ">=2.38"
      engines: { terraform: ">=1.12" }
      reason: If the read after a create fails, the state gets an empty identity, and every later plan fails.
      findings:
        - invariant: recovery
          resource: kubernetes_ingress_v1.site
          kind: after-failed-create/error
          error: "Unexpected Identity Change: During the read operation, the Terraform Provider unexpectedly returned a different identity then the previously stored one."
  type-kubectl-manifest:
    - provider: kubectl
      versions: "2.1.3"
      reason: The id is stored only after a read that may fail.
      findings:
        - invariant: recovery
          resource: kubectl_manifest.settings
          object: ConfigMap/default/settings
          kind: failed-read-back/not-in-state
  type-limit-range:
    - provider: kubernetes
      versions: ">=2.23"
      reason: A delete of an object that is gone is an error.
      findings:
        - invariant: recovery
          resource: kubernetes_limit_range_v1.bounds
          object: LimitRange/default/bounds
          kind: deleted-before-destroy/apply-fails
  type-manifest:
    - provider: kubernetes
      versions: ">=2.23"
      reason: A label that someone adds between plan and apply makes the result inconsistent.
      findings:
        - invariant: neighbours
          resource: kubernetes_manifest.widget
          kind: beside-others/error
          error: Provider produced inconsistent result after apply
    - provider: kubernetes
      versions: ">=2.23"
      reason: A manifest cannot be planned with an unknown value whose type no schema gives.
      findings:
        - invariant: unknown
          resource: kubernetes_manifest.widget
          kind: untyped-create/error
          error: Failed to transform Object element into Object element type
    - provider: kubernetes
      versions: ">=2.23"
      reason: A manifest's update does not keep to a plan that had an unknown value.
      findings:
        - invariant: unknown
          resource: kubernetes_manifest.widget
          kind: unknown-update/error
          error: Provider produced inconsistent final plan
    - provider: kubernetes
      versions: "2.23.0"
      reason: A delete of an object that is gone is an error.
      findings:
        - invariant: recovery
          resource: kubernetes_manifest.widget
          object: Widget/default/one
          kind: deleted-before-destroy/apply-fails
  type-namespace:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The first label or annotation replaces the whole map.
      findings:
        - invariant: neighbours
          resource: kubernetes_namespace_v1.team
          object: Namespace/team
          path: /metadata/labels/pod-security.kubernetes.io~1audit
    - provider: kubernetes
      versions: ">=2.23"
      reason: The first value of a map is dropped if it is unknown at plan.
      findings:
        - invariant: unknown
          resource: kubernetes_namespace_v1.team
          object: Namespace/team
          path: /metadata/labels/team
    - provider: kubernetes
      versions: ">=2.38"
      engines: { terraform: ">=1.12" }
      reason: If the read after a create fails, the state gets an empty identity, and every later plan fails.
      findings:
        - invariant: recovery
          resource: kubernetes_namespace_v1.team
          kind: after-failed-create/error
          error: "Unexpected Identity Change: During the read operation, the Terraform Provider unexpectedly returned a different identity then the previously stored one."
  type-network-policy:
    - provider: kubernetes
      versions: ">=2.38"
      engines: { terraform: ">=1.12" }
      reason: If the read after a create fails, the state gets an empty identity, and every later plan fails.
      findings:
        - invariant: recovery
          resource: kubernetes_network_policy_v1.web
          kind: after-failed-create/error
          error: "Unexpected Identity Change: During the read operation, the Terraform Provider unexpectedly returned a different identity then the previously stored one."
  type-pod:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The first label or annotation replaces the whole map.
      findings:
        - invariant: neighbours
          resource: kubernetes_pod_v1.shell
          object: Pod/default/shell
          path: /metadata/labels/neighbour.kubernetes.io~1tfconform
    - provider: kubernetes
      versions: ">=2.23"
      reason: The first value of a map is dropped if it is unknown at plan.
      findings:
        - invariant: unknown
          resource: kubernetes_pod_v1.shell
          object: Pod/default/shell
          path: /metadata/labels
    - provider: kubernetes
      versions: ">=2.38"
      engines: { terraform: ">=1.12" }
      reason: If the read after a create fails, the state gets an empty identity, and every later plan fails.
      findings:
        - invariant: recovery
          resource: kubernetes_pod_v1.shell
          kind: after-failed-create/error
          error: "Unexpected Identity Change: During the read operation, the Terraform Provider unexpectedly returned a different identity then the previously stored one."
  type-role:
    - provider: kubernetes
      versions: ">=2.38"
      engines: { terraform: ">=1.12" }
      reason: If the read after a create fails, the state gets an empty identity, and every later plan fails.
      findings:
        - invariant: recovery
          resource: kubernetes_role_v1.reader
          kind: after-failed-create/error
          error: "Unexpected Identity Change: During the read operation, the Terraform Provider unexpectedly returned a different identity then the previously stored one."
  type-role-binding:
    - provider: kubernetes
      versions: ">=2.23"
      reason: Subjects are patched by position, which fails when the object has none.
      findings:
        - invariant: drift
          resource: kubernetes_role_binding_v1.readers
          object: RoleBinding/default/readers
          path: /subjects
    - provider: kubernetes
      versions: ">=2.38"
      engines: { terraform: ">=1.12" }
      reason: If the read after a create fails, the state gets an empty identity, and every later plan fails.
      findings:
        - invariant: recovery
          resource: kubernetes_role_binding_v1.readers
          kind: after-failed-create/error
          error: "Unexpected Identity Change: During the read operation, the Terraform Provider unexpectedly returned a different identity then the previously stored one."
  type-secret:
    - provider: kubernetes
      versions: ">=2.38"
      engines: { terraform: ">=1.12" }
      reason: If the read after a create fails, the state gets an empty identity, and every later plan fails.
      findings:
        - invariant: recovery
          resource: kubernetes_secret_v1.login
          kind: after-failed-create/error
          error: "Unexpected Identity Change: During the read operation, the Terraform Provider unexpectedly returned a different identity then the previously stored one."
  type-service:
    - provider: kubernetes
      versions: ">=2.38"
      engines: { terraform: ">=1.12" }
      reason: If the read after a create fails, the state gets an empty identity, and every later plan fails.
      findings:
        - invariant: recovery
          resource: kubernetes_service_v1.web
          kind: after-failed-create/error
          error: "Unexpected Identity Change: During the read operation, the Terraform Provider unexpectedly returned a different identity then the previously stored one."
  type-service-account:
    - provider: kubernetes
      versions: ">=2.38"
      engines: { terraform: ">=1.12" }
      reason: If the read after a create fails, the state gets an empty identity, and every later plan fails.
      findings:
        - invariant: recovery
          resource: kubernetes_service_account_v1.deployer
          kind: after-failed-create/error
          error: "Unexpected Identity Change: During the read operation, the Terraform Provider unexpectedly returned a different identity then the previously stored one."
  type-stateful-set:
    - provider: kubernetes
      versions: ">=2.23"
      reason: An unset revision history limit is sent as 0.
      findings:
        - invariant: faithful
          resource: kubernetes_stateful_set_v1.db
          object: StatefulSet/default/db
          path: /spec/revisionHistoryLimit
    - provider: kubernetes
      versions: ">=2.23"
      reason: An update drops the pod template's fields that the provider has no attribute for.
      findings:
        - invariant: neighbours
          resource: kubernetes_stateful_set_v1.db
          object: StatefulSet/default/db
          path: /spec/template/spec/setHostnameAsFQDN
    - provider: kubernetes
      versions: ">=2.38"
      engines: { terraform: ">=1.12" }
      reason: If the read after a create fails, the state gets an empty identity, and every later plan fails.
      findings:
        - invariant: recovery
          resource: kubernetes_stateful_set_v1.db
          kind: after-failed-create/error
          error: "Unexpected Identity Change: During the read operation, the Terraform Provider unexpectedly returned a different identity then the previously stored one."
  type-storage-class:
    - provider: kubernetes
      versions: ">=2.23"
      reason: An absent allowVolumeExpansion is not read back.
      findings:
        - invariant: drift
          resource: kubernetes_storage_class_v1.slow
          object: StorageClass/suite-slow
          path: /allowVolumeExpansion
  type-volume:
    - provider: kubernetes
      versions: ">=2.23"
      reason: The id is stored only after a read that may fail.
      findings:
        - invariant: recovery
          resource: kubernetes_persistent_volume_v1.archive
          object: PersistentVolume/suite-archive
          kind: failed-read-back/not-in-state
  unknown-in-a-manifest:
    - provider: kubernetes
      versions: ">=2.23"
      reason: A manifest cannot be planned with an unknown value whose type no schema gives.
      findings:
        - invariant: unknown
          resource: kubernetes_manifest.settings
          kind: untyped-create/error
          error: Failed to transform Object element into Object element type
    - provider: kubernetes
      versions: ">=2.23"
      reason: A manifest's update does not keep to a plan that had an unknown value.
      findings:
        - invariant: unknown
          resource: kubernetes_manifest.settings
          path: manifest.data.endpoint
  wait-for-a-daemon-set:
    - provider: kubernetes
      versions: "2.23.0 || 2.38.0"
      reason: The wait counts scheduled pods, and not ready ones.
      findings:
        - invariant: wait
          resource: kubernetes_daemon_set_v1.web
          object: DaemonSet/default/web
          kind: stalled-create/ends-early
    - provider: kubernetes
      versions: ">=2.23"
      reason: The wait of an update counts the old pods as ready.
      findings:
        - invariant: wait
          resource: kubernetes_daemon_set_v1.web
          object: DaemonSet/default/web
          kind: stalled-update/ends-early
    - provider: kubernetes
      versions: ">=3.1"
      reason: The id is stored only after a wait that may fail.
      findings:
        - invariant: wait
          resource: kubernetes_daemon_set_v1.web
          object: DaemonSet/default/web
          kind: stalled-create/not-in-state
  wait-for-a-deployment:
    - provider: kubernetes
      versions: ">=2.23"
      reason: An update whose wait fails is stored all the same.
      link: https://github.com/hashicorp/terraform-provider-kubernetes/issues/2332
      findings:
        - invariant: wait
          resource: kubernetes_deployment_v1.web
          object: Deployment/default/web
          kind: after-failed-wait/empty-plan
