description: Only the value that follows the clock is excused.
tags: [fail, removal]
steps:
  - apply: { file: fixtures/web.tf }
  - add: { to: kubernetes_deployment_v1.web.spec.template.spec.container, hcl: 'working_dir = "/${timestamp()}"' }
  - remove: kubernetes_deployment_v1.web.spec.template.spec.image_pull_secrets
