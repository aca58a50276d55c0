# Known defects of the providers. `types`, `path`, `kind` and `error` are regular expressions for those of a finding.
#
# A finding that matches gets the `remedy`, which harness/tests/remedies shows to work. An entry without one is a fault
# that every user of the type has, whatever the configuration says, so `module` excuses it.
- id: last-pull-secret
  provider: kubernetes
  versions: ">=2.23"
  invariants: [removal, update]
  types: ^kubernetes_(deployment|daemon_?set|stateful_set|replication_controller|job|cron_job|pod)(_v1)?$
  path: /imagePullSecrets$
  cause: image_pull_secrets is optional and computed, so removing the last one plans nothing.
  link: https://github.com/hashicorp/terraform-provider-kubernetes/issues/2445
  remedy: Always name at least one secret in image_pull_secrets. Where there is no secret, name one that does not exist, and the kubelet skips it with a warning.
- id: resources
  provider: kubernetes
  versions: ">=2.23"
  invariants: [removal, update]
  types: ^kubernetes_(deployment|daemon_?set|stateful_set|replication_controller|job|cron_job|pod)(_v1)?$
  path: /resources(/limits|/requests)?$
  cause: resources, limits and requests are optional and computed, so removing one plans nothing.
  link: https://github.com/hashicorp/terraform-provider-kubernetes/issues/1568
  remedy: Always give resources, with limits = {} and requests = {} in place of null.
- id: service-account-name
  provider: kubernetes
  versions: ">=2.23"
  invariants: [removal, update]
  types: ^kubernetes_(deployment|daemon_?set|stateful_set|replication_controller|job|cron_job|pod)(_v1)?$
  path: /serviceAccount(Name)?$
  cause: service_account_name is optional and computed, so removing it plans nothing.
  remedy: Always set service_account_name, to "default" in place of null.
- id: last-helm-value
  provider: helm
  versions: ">=3.1.2"
  invariants: [removal]
  types: ^helm_release$
  cause: An upgrade with no values at all reuses those of the last release.
  link: https://github.com/hashicorp/terraform-provider-helm/issues/1624
  remedy: If the release is left with no values, set reset_values = true.
- id: autoscaler-behavior
  provider: kubernetes
  versions: ">=2.23"
  invariants: [removal, update]
  types: ^kubernetes_horizontal_pod_autoscaler(_v2|_v2beta2)?$
  path: ^/spec/behavior
  cause: behavior is optional and computed, so removing it plans nothing.
  remedy: Always give the behavior block with both directions, and spell out the defaults of Kubernetes in place of leaving a part out.
- id: kubectl-replaced-under-a-finalizer
  provider: kubectl
  versions: ">=2"
  invariants: [neighbours]
  types: ^kubectl_manifest$
  kind: ^slow-finalizer/lost$
  cause: A delete does not wait for the object to go, so a replacement is written to the old object and goes with it.
  link: https://github.com/alekc/terraform-provider-kubectl/issues/164
  remedy: Set wait = true.

- id: helm-under-faults
  provider: helm
  versions: ">=2"
  invariants: [recovery]
  types: ^helm_release$
  cause: After a request fails, the provider may lose track of a release or of one of its objects.
- id: fields-without-an-attribute
  provider: kubernetes
  versions: ">=2"
  invariants: [neighbours]
  types: ^kubernetes_(deployment|daemon_?set|stateful_set|replication_controller|job)(_v1)?$
  path: ^/spec/template/spec/
  cause: An update of a workload drops the fields of its pod template that the provider has no attribute for.
- id: whole-object-updates
  provider: kubernetes
  versions: ">=2"
  invariants: [neighbours]
  types: ^kubernetes_(cron_job|ingress)(_v1)?$
  path: .
  cause: An update replaces the whole object, with all that others have put on it.
- id: manifest-with-unknown-values
  provider: kubernetes
  versions: ">=2"
  invariants: [unknown]
  types: ^kubernetes_manifest$
  cause: A manifest cannot be updated with a value that is unknown at plan, or planned with one of unknown type.
- id: manifest-written-meanwhile
  provider: kubernetes
  versions: ">=2"
  invariants: [neighbours]
  types: ^kubernetes_manifest$
  path: ^$
  cause: An update fails if someone adds a label or an annotation between its plan and its apply.
- id: lost-after-a-failed-wait
  provider: kubernetes
  versions: ">=2"
  invariants: [recovery, wait]
  types: ^kubernetes_(daemon_?set|daemon_set_v1)$
  path: ^$
  cause: A DaemonSet is missing from the state if its create fails, and its update does not wait for the new pods.
- id: kubectl-under-faults
  provider: kubectl
  versions: ">=2"
  invariants: [recovery]
  types: ^kubectl_manifest$
  cause: After a request fails, the provider may lose the object or the change.
- id: identity-after-a-failed-read
  provider: kubernetes
  versions: ">=2.37"
  invariants: [recovery]
  types: ^kubernetes_
  # The plugin SDK gives this error no code.
  error: "Unexpected Identity Change"
  cause: If the read after a create fails, the state gets an empty identity, and under Terraform 1.12 or later every plan then fails.
- id: secret-in-a-manifest
  provider: kubernetes
  versions: ">=2"
  invariants: [sensitive]
  types: ^kubernetes_manifest$
  kind: ^secret-data-in-attribute$
  cause: The computed `object` repeats a Secret's data, and plans print it.
- id: failed-wait-forgotten
  provider: kubernetes
  versions: ">=2"
  invariants: [wait]
  types: ^kubernetes_(deployment|stateful_set|manifest)(_v1)?$
  kind: ^after-failed-wait/empty-plan$
  cause: An update whose wait fails is stored all the same, so the next apply succeeds while the pods are not ready.
  link: https://github.com/hashicorp/terraform-provider-kubernetes/issues/2332
- id: replaced-under-a-finalizer
  provider: kubernetes
  versions: ">=2"
  invariants: [neighbours]
  types: ^kubernetes_
  kind: ^slow-finalizer/error$
  cause: A delete does not wait for the object to go, so the create of its replacement is refused. The next apply works.
- id: secret-data-unmarked
  provider: kubernetes
  versions: ">=2"
  invariants: [sensitive]
  types: ^kubernetes_secret_v1_data$
  kind: ^secret-data-in-attribute$
  cause: The schema does not mark `data` as sensitive, so plans print each value that the configuration does not mark.
- id: helm-values-not-imported
  provider: helm
  versions: ">=2"
  invariants: [import]
  types: ^helm_release$
  path: ^(values|set|set_list)$
  cause: An import does not read the values of a release, so the next apply upgrades it.
  link: https://github.com/hashicorp/terraform-provider-helm/issues/1086
- id: kubectl-replaced-with-unknown-values
  provider: kubectl
  versions: ">=2"
  invariants: [unknown]
  types: ^kubectl_manifest$
  # The engine gives this error no code.
  error: Provider produced inconsistent final plan
  cause: A manifest that is unknown at plan is planned as an update, and the apply fails if it then needs a replacement.
- id: helm-lost-after-a-failed-wait
  provider: helm
  versions: ">=3.1.2"
  invariants: [wait]
  types: ^helm_release$
  kind: /not-in-state$
  cause: A release is missing from the state if the wait of its install fails.
