# The types that send a request, keep the answer in the state, and leave no object on the cluster.
resources:
  - { type: kubernetes_token_request_v1, case: requests, base: { metadata: { name: sweep-a } } }
  - type: kubernetes_certificate_signing_request_v1
    kind: certificates.k8s.io/v1/CertificateSigningRequest
    case: requests
    base:
      metadata: { name: "{name}" }
      spec:
        signer_name: kubernetes.io/kube-apiserver-client
        usages: [client auth]
        # For the subject CN=sweep. Its private key was not kept.
        request: |
          -----BEGIN CERTIFICATE REQUEST-----
          MIHKMHICAQAwEDEOMAwGA1UEAwwFc3dlZXAwWTATBgcqhkjOPQIBBggqhkjOPQMB
          BwNCAAQBXmILoBQeeJGvawYpSxpvlk1LHjsnuIlqwtRVb2VSFupCkgV8sgWETOJt
          rEucXR234efxrU6568XDOCwDpepmoAAwCgYIKoZIzj0EAwIDSAAwRQIhAKnSUtgY
          +Llvk3ST7KqObPfdm7aO3nZYRj+9YhiV4QNTAiBeCFiywrQAVIHlh5PJ1OpUOTRz
          EYAR4pRP/SElGalAgA==
          -----END CERTIFICATE REQUEST-----

fields:
  - at: kubernetes_token_request_v1
    own: cluster
    setup:
      - { apiVersion: v1, kind: ServiceAccount, metadata: { name: sweep-a, namespace: default } }
      - { apiVersion: v1, kind: ServiceAccount, metadata: { name: sweep-a, namespace: kube-public } }
      - { apiVersion: v1, kind: ServiceAccount, metadata: { name: sweep-b, namespace: default } }
      - { apiVersion: v1, kind: Secret, metadata: { name: sweep-a, namespace: default } }
      - { apiVersion: v1, kind: Secret, metadata: { name: sweep-b, namespace: default } }
  - { at: kubernetes_token_request_v1.metadata.name, values: [sweep-a, sweep-b] }
  - { at: kubernetes_token_request_v1.metadata.generate_name, skip: the name is that of the service account }
  - { at: kubernetes_token_request_v1|kubernetes_certificate_signing_request_v1.spec.expiration_seconds, values: [7200, 1800] }
  - { at: bound_object_ref, needs: [api_version, kind, name] }
  - { at: bound_object_ref.api_version, values: [v1] }
  - { at: bound_object_ref.kind, values: [Secret] }
  - { at: bound_object_ref.name, values: [sweep-a, sweep-b] }
  - { at: bound_object_ref.uid, skip: has to be the one that the API server gave the object }
  - at: kubernetes_certificate_signing_request_v1.spec.usages
    values: [[client auth], [client auth, digital signature]]
    # The signer signs nothing else, and the provider waits for it.
    particular: []
    keep: true
    single: true
  - { at: kubernetes_certificate_signing_request_v1.auto_approve, skip: "without it, the create waits for a person" }
