# How to build valid objects of the types in bases.yaml, apart from their pod specs. docs/sweep.md describes the keys.
fields:
  # What never reaches the cluster
  - { at: kubernetes_*.id, skip: Terraform's own identifier }
  - { at: kubernetes_*.timeouts|wait_*|target_state, skip: "tells the provider how to wait, and is not sent" }

  # Metadata and selectors
  - { at: template.metadata.annotations|labels, same_code: metadata of the template }
  - { at: volume_claim_template.metadata.annotations|labels, same_code: metadata of the claim }
  - { at: kubernetes_*.metadata, one_of: [name, generate_name] }
  - { at: kubernetes_*.metadata.name, values: ["{name}", "{name}-b"], keep: true }
  - { at: kubernetes_*.metadata.generate_name, values: ["{name}-a-", "{name}-b-"] }
  - at: kubernetes_namespace_v1|kubernetes_job_v1.metadata.generate_name
    skip: the API server copies the random name into labels, so no two creations are alike
  - { at: kubernetes_*.metadata.namespace, values: [kube-public, default] }
  # A change to one of these makes another object, and is no update.
  - { at: kubernetes_*.metadata.name|generate_name|namespace, update_checks: false }
  - { at: kubernetes_*.metadata.generation|resource_version|uid, skip: set by the API server }
  - { at: match_expressions, needs: [key, operator, values] }
  - { at: match_expressions.operator, values: [NotIn, In] }

  # Workloads
  - at: kubernetes_deployment_v1|kubernetes_daemon_set_v1|kubernetes_stateful_set_v1.spec.selector
    keep: true
    needs: [match_labels]
    with:
      template:
        metadata: { labels: { app: "{name}", tier: web } }
        spec: { container: { name: app, image: "sweep.invalid/app:1" } }
  - at: kubernetes_deployment_v1|kubernetes_daemon_set_v1|kubernetes_stateful_set_v1.spec.selector.match_labels
    values: [{ app: "{name}" }, { app: "{name}", tier: web }]
    single: true
  - at: kubernetes_deployment_v1|kubernetes_daemon_set_v1|kubernetes_stateful_set_v1.spec.selector.match_expressions.operator
    values: [NotIn]
  - at: kubernetes_*.spec.template.metadata.labels
    values: [{ app: "{name}", one: a }, { app: "{name}" }]
    keep: true
    single: true
  - { at: template.spec, keep: true }
  # Some versions refuse it next to the resource's own name.
  - { at: template|job_template|volume_claim_template.metadata.generate_name, own: object }
  - { at: spec.progress_deadline_seconds, values: [300, 400] }
  - { at: spec.replicas, values: [2, 0] }
  # The provider waits for its pods, which the cluster refuses if they name a class or an account that does not exist.
  - { at: kubernetes_replication_controller_v1.spec.replicas, own: object }
  - { at: kubernetes_deployment_v1.spec.strategy.type, values: [Recreate, RollingUpdate] }
  - { at: spec.strategy|update_strategy, prefer: [type] }
  - { at: kubernetes_deployment_v1.spec.strategy.rolling_update, with: { type: RollingUpdate } }
  - { at: kubernetes_daemon_set_v1.spec.strategy.rolling_update, with: { type: RollingUpdate }, prefer: [max_unavailable] }
  - { at: kubernetes_daemon_set_v1.spec.strategy.rolling_update.max_*, values: ["2", "3"] }
  - { at: kubernetes_daemon_set_v1.spec.strategy.rolling_update.max_surge, with: { max_unavailable: "0" }, keep: true }
  - { at: kubernetes_daemon_set_v1.spec.strategy.rolling_update.max_unavailable, with: { max_surge: "0" } }
  - { at: update_strategy.rolling_update, with: { type: RollingUpdate } }
  - { at: persistent_volume_claim_retention_policy.when_*, values: [Delete, Retain] }
  - { at: spec.volume_claim_template.metadata, needs: [name] }
  - { at: spec.concurrency_policy, values: [Forbid, Replace] }
  - { at: spec.timezone, values: [Etc/UTC, Etc/GMT] }
  - { at: spec.completion_mode, values: [Indexed, NonIndexed] }
  - { at: spec.ttl_seconds_after_finished, values: [3600, 1800] }
  - { at: spec.backoff_limit_per_index, with: { completion_mode: Indexed } }
  - { at: spec.max_failed_indexes, with: { completion_mode: Indexed, backoff_limit_per_index: 1, completions: 5 } }
  - { at: kubernetes_cron_job_v1.**.job_template.spec.manual_selector|selector, skip: the API server forbids it in this kind }
  - at: kubernetes_job_v1.spec.manual_selector
    with: { selector: { match_labels: { app: "{name}" } } }
    values: [true]
    keep: true
  - { at: kubernetes_job_v1.spec.selector, with: { manual_selector: true }, needs: [match_labels], keep: true }
  - { at: kubernetes_job_v1.spec.selector.match_labels, values: [{ app: "{name}" }], single: true }
  - { at: kubernetes_job_v1.spec.selector.match_expressions.operator, values: [NotIn] }
  - { at: pod_failure_policy.rule, one_of: [on_exit_codes, on_pod_condition], needs: [action] }
  - { at: pod_failure_policy.rule.action, values: [Ignore, Count] }
  - { at: on_exit_codes.container_name, values: [app] }
  - { at: on_pod_condition, needs: [type] }
  - { at: on_pod_condition.status, values: ["False", "True"] }

  # Configuration and access
  - { at: kubernetes_*.binary_data|binary_data_wo, values: [b25l, dHdv] }
  # Without its write-only value, a new revision has nothing to send.
  - { at: kubernetes_secret_v1.data_wo, case: write-only, revised_by: data_wo_revision, keep: true }
  - { at: kubernetes_secret_v1.binary_data_wo, case: write-only, revised_by: binary_data_wo_revision, keep: true }
  - { at: kubernetes_secret_v1.*_wo_revision, skip: changes only along with its write-only attribute }
  - { at: kubernetes_secret_v1.type, values: [sweep.invalid/a, sweep.invalid/b] }
  - { at: kubernetes_service_account_v1.automount_service_account_token, values: [false, true] }
  - { at: kubernetes_cluster_role_v1.rule, one_of: [resources, non_resource_urls] }
  - { at: kubernetes_cluster_role_v1.rule.resources, with: { api_groups: [sweep.invalid] } }
  - { at: kubernetes_cluster_role_v1.rule.api_groups, with: { resources: [widgets] }, keep: true }
  - { at: rule.non_resource_urls, values: [/sweep-a, /sweep-b] }
  - { at: rule.verbs, values: [get, list] }
  - { at: kubernetes_cluster_role_v1.aggregation_rule, needs: [cluster_role_selectors] }
  # A selector that matched a role would keep a controller writing.
  - { at: cluster_role_selectors, never_empty: true }
  - { at: cluster_role_selectors.match_expressions, never_empty: true }
  - { at: cluster_role_selectors.match_expressions.operator, values: [In] }
  - { at: subject.api_group, with: { kind: Group }, values: [rbac.authorization.k8s.io] }
  - { at: kubernetes_limit_range_v1.spec.limit.type, values: [Container, Pod] }
  - { at: kubernetes_limit_range_v1.spec.limit.default|default_request|max|min|max_limit_request_ratio, keys: [cpu, memory] }
  - { at: kubernetes_resource_quota_v1.spec.hard, keys: [pods, requests.cpu], values: [1k, 2k] }
  - { at: kubernetes_resource_quota_v1.spec.scopes, values: [Terminating, NotBestEffort] }
  - { at: scope_selector.match_expression, needs: [values] }
  - { at: scope_selector.match_expression.operator, values: [In, NotIn] }
  - { at: scope_selector.match_expression.scope_name, values: [PriorityClass] }

  # Networking
  - { at: kubernetes_service_v1.spec.type, values: [NodePort, LoadBalancer] }
  - { at: kubernetes_service_v1.spec.port, keep: true, needs: [name] }
  - { at: kubernetes_service_v1.spec.port.node_port, with: { ../type: NodePort }, values: [30001, 30002], own: cluster }
  - { at: kubernetes_service_v1.spec.cluster_ip|cluster_ips, values: [None], single: true }
  - { at: kubernetes_service_v1.spec.cluster_ips, with: { cluster_ip: None } }
  - { at: kubernetes_service_v1.spec.ip_families, values: [IPv4], single: true }
  - { at: kubernetes_service_v1.spec.external_ips|load_balancer_ip, values: [192.0.2.1, 192.0.2.2] }
  - { at: kubernetes_service_v1.spec.external_name, with: { type: ExternalName }, values: [a.sweep.invalid, b.sweep.invalid], keep: true }
  - { at: kubernetes_service_v1.spec.ip_family_policy, values: [PreferDualStack, SingleStack] }
  - { at: kubernetes_service_v1.spec.*_traffic_policy, values: [Local, Cluster] }
  - { at: kubernetes_service_v1.spec.load_balancer_*|allocate_*|external_traffic_policy, with: { type: LoadBalancer } }
  - { at: kubernetes_service_v1.spec.allocate_load_balancer_node_ports, values: [false, true] }
  - { at: kubernetes_service_v1.spec.load_balancer_class, values: [sweep.invalid/a, sweep.invalid/b] }
  - { at: kubernetes_service_v1.spec.load_balancer_source_ranges, values: [192.0.2.0/24, 198.51.100.0/24] }
  - at: kubernetes_service_v1.spec.health_check_node_port
    with: { type: LoadBalancer, external_traffic_policy: Local }
    values: [30003, 30004]
    own: cluster
  # The API server keeps a node port when a client stops naming it.
  - { at: kubernetes_service_v1.spec.**.node_port|health_check_node_port, keep: true }
  - { at: kubernetes_service_v1.spec.session_affinity_config, with: { session_affinity: ClientIP } }
  - { at: session_affinity_config.client_ip, needs: [timeout_seconds] }
  - { at: protocol, values: [UDP, TCP] }
  - { at: kubernetes_endpoints_v1.subset, needs: [address] }
  - { at: kubernetes_endpoints_v1.subset.port, needs: [name] }
  - { at: subset.address.ip, values: [192.0.2.1, 192.0.2.2] }
  - { at: subset.not_ready_address.ip, values: [192.0.2.3, 192.0.2.4] }
  - { at: endpoint.addresses, values: [192.0.2.1, 192.0.2.2] }
  - { at: default_backend|backend, one_of: [service, resource] }
  - { at: kubernetes_ingress_v1.spec.default_backend, with: { rule: { host: sweep.invalid } } }
  - { at: default_backend|backend.service.port, one_of: [number, name] }
  - { at: http.path, needs: [backend] }
  - { at: http.path.path, values: [/a, /b] }
  - { at: http.path.path_type, values: [Prefix, Exact], with: { path: /a } }
  - { at: kubernetes_ingress_class_v1.spec, needs: [controller] }
  - { at: kubernetes_ingress_class_v1.spec.controller, values: [sweep.invalid/a, sweep.invalid/b] }
  - { at: parameters.scope, values: [Namespace], with: { namespace: default }, keep: true }
  - { at: spec.parameters.namespace, with: { scope: Namespace }, keep: true }
  - { at: ingress|egress.ports, prefer: [port, protocol] }
  - { at: ports.end_port, with: { port: "80" }, values: [90, 91] }
  - { at: from|to, one_of: [pod_selector, namespace_selector, ip_block] }
  - { at: ip_block.cidr, values: [192.0.2.0/24, 192.0.2.0/25] }
  - { at: ip_block.except, values: [192.0.2.0/28, 192.0.2.16/28] }

  # Scaling and scheduling
  - { at: spec.metric, one_of: [resource, pods, external, object, container_resource] }
  - { at: spec.metric.resource, with: { type: Resource } }
  - { at: spec.metric.pods, with: { type: Pods } }
  - { at: spec.metric.external, with: { type: External } }
  - { at: spec.metric.object, with: { type: Object } }
  - { at: spec.metric.container_resource, with: { type: ContainerResource } }
  - { at: spec.metric.*resource.name, values: [cpu, memory] }
  - { at: described_object.api_version, values: [v1] }
  - { at: scale_target_ref.api_version, values: [apps/v1, sweep.invalid/v1], keep: true }
  - { at: metric.*.target, one_of: [average_value, value] }
  - { at: metric.*resource.target, one_of: [average_value, average_utilization] }
  - { at: metric.*resource|pods.target.value, skip: the API server takes no such target for this source }
  - { at: metric.pods|object|external.target.average_utilization, skip: the API server takes no such target for this source }
  - { at: metric.pods.target.average_value, keep: true }
  - { at: metric.*.target.average_value, with: { type: AverageValue } }
  - { at: metric.*.target.value, with: { type: Value } }
  - { at: metric.*.target.average_utilization, with: { type: Utilization } }
  - { at: scale_up|scale_down, needs: [select_policy], valid_without: [select_policy] }
  - { at: scale_up|scale_down.select_policy, values: [Min, Max] }
  - { at: scale_up|scale_down.policy.type, values: [Pods, Percent] }
  - { at: kubernetes_priority_class_v1.global_default, own: cluster }

  # Storage
  - { at: persistent_volume_source.*.*secret_ref, needs: [name, namespace] }
  - { at: persistent_volume_source.local, with: { ../node_affinity: null } }
  - { at: kubernetes_persistent_volume_v1.spec.node_affinity, needs: [required] }
  - { at: spec.persistent_volume_reclaim_policy, values: [Delete, Retain] }
  - { at: kubernetes_storage_class_v1.allow_volume_expansion, values: [false, true] }
  - { at: kubernetes_storage_class_v1.reclaim_policy, values: [Retain, Delete] }
  - { at: kubernetes_storage_class_v1.volume_binding_mode, values: [WaitForFirstConsumer, Immediate] }
  - { at: kubernetes_csi_driver_v1.spec.volume_lifecycle_modes, values: [Ephemeral, Persistent] }

  # Admission and aggregation: every rule is for a group that nothing serves, and every address is on loopback.
  - { at: webhook.rule.api_groups, values: [a.sweep.invalid, b.sweep.invalid] }
  - { at: "*resource_rules.api_groups", values: [a.sweep.invalid, b.sweep.invalid] }
  - { at: rule|*resource_rules.operations, values: [CREATE, UPDATE] }
  - { at: rule|*resource_rules.scope, values: [Namespaced, Cluster] }
  - { at: client_config, one_of: [url, service] }
  - { at: client_config.url, values: ["https://127.0.0.1:1/a", "https://127.0.0.1:1/b"] }
  - { at: client_config.service.path, values: [/a, /b] }
  - { at: webhook.admission_review_versions, values: [v1, v1beta1] }
  - { at: webhook.side_effects, values: [NoneOnDryRun, None] }
  - { at: webhook.reinvocation_policy, values: [IfNeeded, Never] }
  - { at: webhook.failure_policy, values: [Ignore, Fail] }
  - { at: webhook|match_constraints.match_policy, values: [Exact, Equivalent] }
  - { at: spec.match_constraints, needs: [resource_rules] }
  - { at: kubernetes_validating_admission_policy_v1.metadata, keep: true }
  - { at: validations|variables|match_conditions.expression, values: ["true", "1 == 1"] }
  - { at: audit_annotations|validations.value_expression|message_expression, values: ["'a'", "'b'"] }
  - { at: validations.reason, values: [Forbidden, Invalid] }
  - { at: param_kind.api_version, values: [sweep.invalid/v1] }
  - { at: kubernetes_api_service_v1.metadata.name|generate_name, skip: the group and version decide the name }
  - { at: kubernetes_api_service_v1.spec.service, own: cluster }
  - { at: kubernetes_api_service_v1.spec.ca_bundle|insecure_skip_tls_verify, with: { service: null }, own: cluster }
