# What the optional checks cannot derive from a provider or from the API server. `--rules FILE` adds a file of the same
# form, whose entries come first. `types`, `path` and `unless` are regular expressions.

# For the `types` that match:
#   not_claimed  the checks that the provider does not claim to hold
#   import_id    the forms of an id, with attributes of the state in braces
#   fields       the field name or JSON pointer for an attribute
#   asks         the flags that ask for an object to `stay`, or to `replace` it
#   ignored_by   an `attribute` that lists fields which the provider does not compare, with its `default`
#   read_by      the data source that reads it; one that needs more than a name is not read without this
#   waits        the settings that tell it to wait
#   time_limits  the HCL that limits a wait
#   other_time_limits  the `hcl` that limits an `action` in its place, `when` the configuration has that setting
#   recorded     the attributes that are no fields, and that an import could still read from the cluster
resources:
  - types: ^helm_release$
    reason: Helm does not look for drift, and its plan shows the chart's inputs, not the objects that they come to.
    not_claimed: [faithful, drift]
    import_id: ["{namespace}/{name}"]
    # Helm takes a DaemonSet for ready while one pod is unavailable, and the simulated cluster has one node.
    waits:
      - { when: /wait, kinds: [Deployment.apps, StatefulSet.apps, Pod, PersistentVolumeClaim, Service] }
      - { when: /wait_for_jobs, with: /wait, kinds: [Job.batch] }
    time_limits: { create: "timeout = {seconds}", update: "timeout = {seconds}" }
    other_time_limits:
      - { action: create, when: /timeouts/create, hcl: "timeouts = { create = \"{seconds}s\" }\ntimeout = 300" }
      - { action: update, when: /timeouts/update, hcl: "timeouts = { update = \"{seconds}s\" }\ntimeout = 300" }
    recorded: [values, set, set_list]

  - types: ^(helm_template|kubectl_(file|path|filename|kustomize)_\w+)$
    reason: It reads files, and no object.
    not_claimed: [data-source]

  - types: ^kubernetes_manifest$
    reason: The provider accepts any live value for the fields in `computed_fields`.
    ignored_by: { attribute: computed_fields, default: [metadata.labels, metadata.annotations] }
    import_id:
      - apiVersion={object.apiVersion},kind={object.kind},namespace={object.metadata.namespace},name={object.metadata.name}
      - apiVersion={object.apiVersion},kind={object.kind},name={object.metadata.name}
    read_by: { type: kubernetes_resource, arguments: { api_version: /apiVersion, kind: /kind } }
    waits:
      - { when: /wait/0/rollout, kinds: [Deployment.apps, StatefulSet.apps, DaemonSet.apps] }
      - { when: /wait/0/condition, until: conditions }
      - { when: /wait/0/fields, until: fields }
    time_limits: &both
      create: 'timeouts { create = "{seconds}s" }'
      update: 'timeouts { update = "{seconds}s" }'

  - types: ^kubectl_manifest$
    reason: The provider does not compare the fields in `ignore_fields`.
    ignored_by: { attribute: ignore_fields }
    fields: { override_namespace: /metadata/namespace }
    asks: { apply_only: stay, force_new: replace }
    import_id: ["{api_version}//{kind}//{name}//{namespace}", "{api_version}//{kind}//{name}"]
    waits:
      - { when: /wait_for_rollout, kinds: [Deployment.apps, StatefulSet.apps, DaemonSet.apps] }
      - { when: /wait_for/0/condition, until: conditions }
    # Its `timeouts` block has no `update`.
    time_limits: { create: 'timeouts { create = "{seconds}s" }' }

  - types: ^kubernetes_(deployment|stateful_set|daemon_?set|job)(_v1)?$
    reason: These wait for their pods.
    waits: [{ when: /wait_for_rollout }, { when: /wait_for_completion }]
    time_limits: *both

  - types: ^kubernetes_(pod|persistent_volume_claim|service|ingress)(_v1)?$
    reason: These wait only when they are created, and a pod always does.
    waits: [{ when: /wait_until_bound }, { when: /wait_for_load_balancer }, { when: /spec, kinds: [Pod] }]
    time_limits: { create: 'timeouts { create = "{seconds}s" }' }

  - types: ^kubernetes_(labels|annotations|env|node_taint|config_map_v1_data|secret_v1_data)$
    reason: It sets a part of an object that it does not own, and the provider offers no import for it.
    not_claimed: [import]
    fields:
      labels: /metadata/labels
      annotations: /metadata/annotations
      template_annotations: /spec/template/metadata/annotations
      taint: /spec/taints

  - types: ^kubernetes_endpoint_slice_v1$
    reason: The provider offers no import for it.
    not_claimed: [import]

  - types: ^kubernetes_(token_request_v1|certificate_signing_request(_v1)?)$
    reason: It is a request whose answer the provider stores. It is never read back.
    not_claimed: [faithful, drift, import]

  - types: ^kubernetes_
    reason: The provider's names for these fields are not the API's, and it imports a resource by its id.
    import_id: ["{id}"]
    read_by: {}
    fields: 
      binary_data: data
      binary_data_wo: data
      ceph_monitors: monitors
      data_disk_uri: diskURI
      data_wo: stringData
      endpoints_name: endpoints
      rados_user: user
      rbd_image: image
      rbd_pool: pool
      storage_provisioner: provisioner
      strategy: updateStrategy

# A `value` at a `path` means the same as none, `unless` the object sets another path. `stays_for_import` says why
# `import` does not strip it.
equivalent:
  - reason: The API documents false as the default of this flag.
    path: /(immutable|optional|readOnly|privileged|readOnlyRootFilesystem|manualSelector|suspend|shareProcessNamespace|setHostnameAsFQDN|hostProcess|allowVolumeExpansion)$
    value: false

  - reason: A pod's false is the default, and it overrides nothing.
    path: /spec/securityContext/runAsNonRoot$
    value: false

  - reason: A container's false overrides only a pod that sets it to true.
    path: ontainers/\d+/securityContext/runAsNonRoot$
    value: false
    unless: /spec/securityContext/runAsNonRoot$

  - reason: This block means nothing while it is empty.
    path: /(securityContext|seLinuxOptions|windowsOptions|capabilities|affinity|nodeAffinity|podAffinity|podAntiAffinity|lifecycle|dnsConfig|resources|metadata|sessionAffinityConfig|rollingUpdate)$
    value: {}

  - reason: For an empty block the server writes out the scaling rules that the API documents as the default.
    path: ^/spec/behavior$
    value: {}

  - reason: The API documents this as the default, and the server does not fill it in.
    path: /volumeMounts/\d+/mountPropagation$
    value: None

  - reason: The API documents this as the default, and the server does not fill it in.
    path: /spec/enableServiceLinks$
    stays_for_import: It goes with automountServiceAccountToken, whose default means something, so that update is due anyway.
    value: true

  - reason: The API documents true as the default, and only a Service with a load balancer has the field.
    path: ^/spec/allocateLoadBalancerNodePorts$
    value: true

# `drift` leaves a `path` of some `kinds` alone, everywhere or only `on_shared_cluster`.
no_drift:
  - reason: A change to it can take the scenario's other resources out of the API.
    kinds: [CustomResourceDefinition.apiextensions.k8s.io, APIService.apiregistration.k8s.io]
    path: ^/spec/

  - reason: A controller deletes the token of an account that does not exist.
    kinds: [Secret]
    path: ^/metadata/annotations/kubernetes\.io~1service-account\.
  - reason: On a cluster that others use, a change to it could reach their objects or give someone access.
    on_shared_cluster: true
    kinds:
      - MutatingWebhookConfiguration.admissionregistration.k8s.io
      - ValidatingWebhookConfiguration.admissionregistration.k8s.io
      - ValidatingAdmissionPolicy.admissionregistration.k8s.io
      - ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io
      - ClusterRole.rbac.authorization.k8s.io
      - ClusterRoleBinding.rbac.authorization.k8s.io
      - Role.rbac.authorization.k8s.io
      - RoleBinding.rbac.authorization.k8s.io
      - NetworkPolicy.networking.k8s.io
      - Ingress.networking.k8s.io
      - PriorityClass.scheduling.k8s.io
      - PodDisruptionBudget.policy
      - ResourceQuota
      - LimitRange
    path: ^/(spec|rules|subjects|webhooks|aggregationRule|globalDefault)

# A data source may leave out a `path`.
not_read:
  - reason: The provider leaves out the labels and annotations of Kubernetes' own controllers.
    path: /(labels|annotations)/([^/]+\.)?(kubernetes\.io|k8s\.io)~1|/deprecated\.daemonset\.template\.generation$

  - reason: The provider leaves out what admission adds to every pod.
    kinds: [Pod]
    path: /(volumes|volumeMounts|tolerations)(/\d+)?$
    value: ^\[?(\{[^\]]*("kube-api-access-|"node\.kubernetes\.io/(not-ready|unreachable)"))|"name":"kube-api-access-

# `what` to add to some `kinds`, as a `value` at a JSON pointer in `path`; with `meanwhile`, between the plan and the apply.
neighbours:
  - { what: finalizer, path: /metadata/finalizers/-, value: tfconform.invalid/neighbour }
  - what: owner
    path: /metadata/ownerReferences/-
    value: { apiVersion: v1, kind: Namespace, name: default, uid: "{uid of the default namespace}" }
  # Providers leave out of their state what is under kubernetes.io, as Kubernetes' own controllers write there.
  - { what: label, path: /metadata/labels/neighbour.kubernetes.io~1tfconform, value: kept }
  - { what: annotation, path: /metadata/annotations/neighbour.kubernetes.io~1tfconform, value: kept }
  - { what: label, kinds: [Namespace], path: /metadata/labels/pod-security.kubernetes.io~1audit, value: baseline }
  - { what: label, path: /metadata/labels/late.kubernetes.io~1tfconform, value: kept, meanwhile: true }
  - { what: annotation, path: /metadata/annotations/late.kubernetes.io~1tfconform, value: kept, meanwhile: true }
  # Harmless fields for which the kubernetes provider has no attribute.
  - what: field
    kinds: [Deployment.apps, DaemonSet.apps, StatefulSet.apps, ReplicationController]
    path: /spec/template/spec/setHostnameAsFQDN
    value: true
  - { what: field, kinds: [CronJob.batch], path: /spec/jobTemplate/spec/template/spec/setHostnameAsFQDN, value: true }
  - { what: field, kinds: [Service], path: /spec/trafficDistribution, value: PreferClose }
  - { what: field, kinds: [PodDisruptionBudget.policy], path: /spec/unhealthyPodEvictionPolicy, value: AlwaysAllow }
