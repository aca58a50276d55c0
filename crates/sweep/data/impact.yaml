# What a finding can cost a user, which sets its rank. The first rule that matches decides. `at` is matched against the
# end of the name of the field at fault, and `symptoms` against the end of the id. A rule without one of them matches any.
impact:
  - at: kubernetes_role*|kubernetes_cluster_role*.**
    impact: security
    reason: The object decides who may do what, so any fault in it can grant or withhold access.
  - symptoms: [sensitive]
    impact: security
    reason: A secret gets into plans and logs.

  # Replacement
  - at: kubernetes_persistent_volume*|kubernetes_namespace*.**
    symptoms: [replaced]
    impact: data
    reason: Deleting this object to replace it can delete the data that it holds.
  - at: kubernetes_deployment*|kubernetes_stateful_set*|kubernetes_daemon*|kubernetes_replication_controller*|kubernetes_pod|kubernetes_pod_v1|kubernetes_service|kubernetes_service_v1|kubernetes_api_service*.**
    symptoms: [replaced]
    impact: outage
    reason: What the object serves is down while it is replaced.
  - symptoms: [replaced]
    impact: noise
    reason: The object is missing for a moment, and nothing that runs depends on it meanwhile.

  # Errors, which a user sees at once
  - symptoms: [crash, inconsistent, create-fails, update-fails, needs-optional, unusable, survives]
    impact: blocked
    reason: The run fails, and a valid configuration cannot be applied or destroyed.
  - symptoms: [never-settles]
    impact: noise
    reason: Every plan shows a change, which hides real ones.

  # Optional checks. `faithful` and `drift` go by the field, with the rest.
  - symptoms: [recovery]
    impact: data
    reason: After a failed request, a change or an object is lost and nobody is told.
  - symptoms: [neighbours]
    impact: outage
    reason: An update takes away what a controller or a policy depends on.
  - symptoms: [upgrade]
    impact: outage
    reason: A new version of the provider changes or replaces an object whose configuration is the same.
  - symptoms: [wait]
    impact: outage
    reason: What depends on the object starts before it is ready, or the object is lost from the state.
  - symptoms: [data-source]
    impact: blocked
    reason: Another configuration cannot read the object as it is.
  - symptoms: [import]
    impact: blocked
    reason: An existing object cannot be brought under Terraform as it is.

  # The rest is a live object that is not as configured.
  - at: kubernetes_secret*|kubernetes_config_map*.data|binary_data
    impact: data
    reason: The stored data is not what the configuration says.
  - at: reclaim_policy|persistent_volume_reclaim_policy|persistent_volume_claim_retention_policy|claim_ref|volume_name|volume_mode|storage_class_name.**
    impact: data
    reason: It decides which volume holds the data, or whether that is deleted.
  - at: kubernetes_network_policy*|kubernetes_service_account*|kubernetes_default_service_account*|kubernetes_validating_*|kubernetes_mutating_*.**
    impact: security
    reason: The object grants or restricts access, and is not as configured.
  - at: security_context|service_account_name|automount_service_account_token|image_pull_secrets|host_network|host_pid|host_ipc|keyring|*secret_ref|tls|load_balancer_source_ranges|ca_bundle.**
    impact: security
    reason: It carries a privilege or a credential, and is not as configured.
  - symptoms: [not-applied]
    impact: blocked
    reason: The change is planned again and again, and cannot be made.
  - at: metadata.name|generate_name|annotations
    impact: noise
    reason: It describes the object, and seldom decides what runs.
  - at: revision_history_limit|*_history_limit|termination_message_*|ttl_seconds_after_finished
    impact: noise
    reason: It decides only what is kept for people to read.
  - impact: outage
    reason: What runs or is served is not as configured, and no plan shows it.
