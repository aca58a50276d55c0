# How to build a valid pod spec. Later hints override earlier ones. docs/sweep.md describes the keys.
fields:
  - { at: template|kubernetes_pod_v1.spec, independent: true, needs: [container] }
  - { at: container|init_container, independent: true, needs: [image] }
  - { at: affinity, independent: true }
  - { at: affinity.node_affinity|pod_affinity|pod_anti_affinity, independent: true }
  - { at: affinity.node_affinity.required_during_scheduling_ignored_during_execution, independent: true }

  # Kept from the other cases of a pod spec, for speed.
  # In these types a change to most fields forces a replacement, but not one to what is inside these blocks.
  - { at: kubernetes_job_v1|kubernetes_pod_v1|kubernetes_replication_controller_v1.**.affinity|*_probe|volume|lifecycle|volume_device, group: blocks }
  - { at: kubernetes_job_v1|kubernetes_pod_v1|kubernetes_replication_controller_v1.**.affinity|*_probe|windows_options.*, group: inside }
  - { at: kubernetes_job_v1|kubernetes_pod_v1|kubernetes_replication_controller_v1.**.volume|lifecycle.*.*, group: inside }
  - { at: kubernetes_job_v1|kubernetes_pod_v1|kubernetes_replication_controller_v1.**.topology_spread_constraint.label_selector, group: inside }
  - { at: kubernetes_job_v1|kubernetes_pod_v1|kubernetes_replication_controller_v1.**.volume_mount.mount_propagation|read_only|sub_path|sub_path_expr, group: inside }
  - { at: kubernetes_job_v1|kubernetes_pod_v1|kubernetes_replication_controller_v1.**.divisor|searches|max_skew|topology_key|when_unsatisfiable, group: inside }
  - { at: kubernetes_job_v1|kubernetes_pod_v1|kubernetes_replication_controller_v1.**.volume.name, group: inside }
  - { at: kubernetes_job_v1|kubernetes_pod_v1|kubernetes_replication_controller_v1.**.empty_dir, group: fields }
  - { at: kubernetes_job_v1|kubernetes_pod_v1|kubernetes_replication_controller_v1.**.empty_dir|volume_device.*, group: fields }
  - { at: volume.ephemeral, group: claims }
  - { at: volume.ephemeral.*, group: claims }
  - { at: match_fields, group: fields }
  - { at: volume.azure_file.secret_namespace, group: fields }
  # The API server copies it to `serviceAccount`, which is no case's field.
  - { at: spec.service_account_name, own: object }

  # The provider loses the block, so what shows there belongs to none of its fields.
  - { at: volume.ceph_fs.*, own: block }

  # Each is not valid next to one of its siblings.
  - { at: toleration.operator, own: block }
  - { at: topology_spread_constraint.when_unsatisfiable, own: block }
  - { at: env.value_from, own: block }
  - { at: volume_mount.sub_path_expr, own: block }
  - { at: security_context.privileged, own: block }

  # The pod
  - { at: spec.automount_service_account_token|enable_service_links, values: [false, true] }
  - { at: spec.active_deadline_seconds, values: [3600, 1800] }
  - { at: spec.dns_policy, values: [Default, ClusterFirstWithHostNet] }
  # Each rules out some of the pod's other fields.
  - { at: spec.host_network|host_pid|os|node_name, group: host }
  - { at: spec.os.name, values: [linux] }
  - { at: spec.restart_policy, values: [OnFailure, Never] }
  - at: kubernetes_deployment_v1|kubernetes_stateful_set_v1|kubernetes_daemon_set_v1|kubernetes_replication_controller_v1.spec.template.spec.active_deadline_seconds
    skip: the API server forbids it in this kind
  - at: kubernetes_deployment_v1|kubernetes_stateful_set_v1|kubernetes_daemon_set_v1|kubernetes_replication_controller_v1.spec.template.spec.restart_policy
    skip: the API server takes only the default in this kind
  - at: kubernetes_pod_v1.spec.priority_class_name
    values: [system-cluster-critical, system-node-critical]
  - at: kubernetes_pod_v1.spec.runtime_class_name
    values: [sweep-a, sweep-b]
    setup:
      - { apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: { name: sweep-a }, handler: a }
      - { apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: { name: sweep-b }, handler: b }
  - at: kubernetes_pod_v1.spec.service_account_name
    values: [sweep-a, sweep-b]
    setup:
      - { apiVersion: v1, kind: ServiceAccount, metadata: { name: sweep-a, namespace: default } }
      - { apiVersion: v1, kind: ServiceAccount, metadata: { name: sweep-b, namespace: default } }
  - { at: kubernetes_pod_v1.spec.node_name, own: object }
  # A pod can change these in place, which would not show next to a field that forces a new pod.
  - { at: kubernetes_pod_v1.spec.active_deadline_seconds|toleration|termination_grace_period_seconds, own: object }
  - { at: kubernetes_pod_v1.spec.container|init_container.image, own: object }
  - { at: dns_config.nameservers, values: [192.0.2.1, 192.0.2.2] }
  - { at: host_aliases.ip, values: [192.0.2.1, 192.0.2.2] }
  - { at: toleration, needs: [key] }
  - { at: toleration.operator, values: [Exists, Equal] }
  - { at: toleration.toleration_seconds, with: { effect: NoExecute } }
  - { at: topology_spread_constraint, needs: [topology_key] }
  - { at: topology_spread_constraint.when_unsatisfiable, values: [ScheduleAnyway, DoNotSchedule] }
  - { at: topology_spread_constraint.match_label_keys, with: { label_selector: null } }
  - { at: node_affinity.required_during_scheduling_ignored_during_execution, needs: [node_selector_term] }
  - { at: match_fields, needs: [values] }
  - { at: match_fields.key, values: [metadata.name] }
  - { at: match_fields.operator, values: [In, NotIn] }
  - { at: match_fields.values, single: true }

  # Security
  - { at: security_context, prefer: [run_as_user, run_as_group] }
  - { at: security_context.allow_privilege_escalation, values: [false, true] }
  # What a container's security context leaves out comes from the pod's, so there it is not the same as a zero.
  - { at: container|init_container.security_context, checked_with: { ../security_context: { run_as_non_root: true } } }
  - { at: capabilities.add|drop, values: [NET_RAW, CHOWN] }
  - { at: seccomp_profile.type, values: [RuntimeDefault, Unconfined] }
  - { at: seccomp_profile.localhost_profile, with: { type: Localhost }, keep: true }
  - at: windows_options
    needs: &windows [gmsa_credential_spec, gmsa_credential_spec_name, run_as_username]
    valid_without: *windows
  - { at: windows_options.host_process, with: { ../../host_network: true }, own: object }

  # Containers
  - { at: container.image, update_checks: true }
  - { at: container|init_container.image, values: ["sweep.invalid/app:2", "sweep.invalid/app:3"] }
  - { at: container|init_container.image_pull_policy, values: [Always, Never] }
  - { at: container|init_container.restart_policy, values: [Always] }
  - { at: container|init_container.termination_message_path|working_dir, values: [/a, /b] }
  - { at: container|init_container.port.container_port, values: ["1{n}", "2{n}"] }
  - { at: container|init_container.port.host_port, values: ["3{n}", "4{n}"] }
  - { at: container|init_container.port.host_ip, values: [192.0.2.1, 192.0.2.2] }
  - { at: container|init_container.resources.limits|requests, keys: [cpu, memory] }
  - { at: container|init_container.resources.limits, values: [4, 3] }
  - { at: env_from, one_of: [config_map_ref, secret_ref] }
  - { at: value_from, one_of: [config_map_key_ref, secret_key_ref, field_ref, resource_field_ref] }
  - { at: config_map_key_ref|secret_key_ref, needs: [name, key] }
  - { at: field_ref.field_path, values: [metadata.name, metadata.namespace] }
  - { at: field_ref.api_version, skip: the API server takes only the default }
  - { at: resource_field_ref.resource, values: [limits.memory, requests.memory] }
  - { at: resource_field_ref.divisor, values: [1Mi, 1Ki] }
  - { at: volume_mount, with: { ../volume: { name: mounted } } }
  - { at: volume_mount.name, values: [mounted] }
  - { at: volume_mount.mount_path, values: ["/a{n}", "/b{n}"] }
  - { at: volume_mount.mount_propagation, values: [HostToContainer, None] }
  - at: volume_device
    with:
      ../volume: { name: device, persistent_volume_claim: { claim_name: device } }
    single: true
  - { at: volume_device.name, values: [device] }
  - { at: volume_device.device_path, values: ["/dev/a{n}", "/dev/b{n}"] }

  # Probes and hooks
  - { at: "*_probe", one_of: [exec, http_get, tcp_socket, grpc] }
  - { at: post_start|pre_stop, one_of: [exec, http_get, tcp_socket] }
  - { at: init_container.*_probe|lifecycle, with: { restart_policy: Always } }
  - { at: liveness_probe|startup_probe.success_threshold, skip: the API server takes only the default }
  - { at: exec, needs: [command] }
  - { at: http_get.host, values: [a.sweep.invalid, b.sweep.invalid] }
  - { at: http_get.path, values: [/a, /b] }
  - { at: http_get.scheme, values: [HTTPS, HTTP] }

  # Volumes
  - { at: spec.volume, one_of: [empty_dir, host_path, "*"] }
  - { at: persistent_volume_source, one_of: [host_path, nfs, "*"] }
  - { at: empty_dir.medium, values: [Memory, ""] }
  - { at: empty_dir, prefer: [size_limit] }
  - { at: volume|sources.config_map, needs: [name] }
  - { at: sources.secret, needs: [name] }
  - { at: volume.secret, needs: [secret_name] }
  - { at: default_mode|mode, values: ["0600", "0400"] }
  - { at: projected.sources, one_of: [config_map, secret, downward_api, service_account_token] }
  - { at: downward_api.items, one_of: [field_ref, resource_field_ref] }
  - { at: volume.downward_api.items.resource_field_ref, case: unusable, own: cluster }
  - { at: service_account_token.expiration_seconds, values: [7200, 1800] }
  - { at: host_path|nfs|local|ceph_fs.path, values: ["/a{n}", "/b{n}"] }
  - { at: host_path.type, values: [Directory, File] }
  - { at: azure_disk.data_disk_uri, values: ["https://a.sweep.invalid/disk", "https://b.sweep.invalid/disk"] }
  - { at: azure_disk.kind, values: [Dedicated, Shared] }
  - { at: ceph_fs.monitors, values: ["192.0.2.1:6789", "192.0.2.2:6789"] }
  - { at: "*secret_ref", needs: [name] }
  - { at: flocker, one_of: [dataset_name, dataset_uuid] }
  - { at: iscsi.iqn, values: ["iqn.2001-04.invalid.sweep:a", "iqn.2001-04.invalid.sweep:b"] }
  - { at: quobyte.registry, values: ["a.sweep.invalid:7861", "b.sweep.invalid:7861"] }
  - { at: spec.access_modes, values: [ReadWriteOnce, ReadOnlyMany] }
  - { at: spec.resources, needs: [requests] }
  - { at: spec.resources.limits|requests, keys: [storage], values: [1Gi, 2Gi], single: true }
