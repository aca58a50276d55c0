description: Taking the pull secrets out of a Deployment's manifest takes them off the Deployment.
tags: [manifest, removal]
checks: core
steps:
  - apply: { file: fixtures/deployment-manifest.tf }
  - remove: kubernetes_manifest.web.manifest.spec.template.spec.imagePullSecrets
