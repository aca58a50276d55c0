# Live values that mean the same as no value. Where one is all that tells an object from its fresh twin, the sweep
# writes a note instead of a finding. `at` matches the end of the keys that lead to the value in the live object.
equivalent:
  # Not so in a container, where `false` overrides a pod's `true`.
  - at: spec.securityContext.runAsNonRoot
    value: false
    reason: In a pod's security context, false and absent both mean that the user is not checked.
  - at: securityContext.privileged|readOnlyRootFilesystem
    value: false
    reason: The default is false, and a pod has no such setting to override.
  - at: spec|containers|initContainers.securityContext
    value: {}
    reason: A security context with no setting changes nothing.
  - at: projected.sources
    value: [{ downwardAPI: {} }]
    reason: A source with no items projects no file.
  - at: volumes.csi.fsType
    value: ""
    reason: Without a file system type, the driver is given an empty one.
  - at: dnsConfig.options.value
    value: ""
    reason: The kubelet writes an option with an empty value as it writes one with none.
  - at: endpoints.zone
    value: ""
    reason: An endpoint with an empty zone is in none.
  - at: immutable
    value: false
    reason: An object is mutable unless this is true.

# Updates that the API server refuses only because of how the sweep's objects are set up. They are notes too.
refused:
  - at: kubernetes_persistent_volume_claim*.spec.resources.requests
    reason: The API server resizes only a claim that is bound, and the sweep's claims never are.
