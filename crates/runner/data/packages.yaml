# The conda-forge builds of the defaults, so that they need no index and cannot change under a user.
# Other platforms take the same versions, and look their builds up in the index.
linux-64:
  - file: etcd-3.4.16-ha8f183a_0.tar.bz2
    sha256: 0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4
  - file: kubernetes-kind-0.31.0-ha770c72_0.conda
    sha256: 141b8dc353e84caa5e2d5bcf7ab82f72b984c0f2cd71cb7ba153376843b9a914
  - file: kubernetes-server-1.34.3-h6950dcc_0.conda
    sha256: 631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907
  - file: opentofu-1.11.5-ha770c72_0.conda
    sha256: e960bb0f76a530a78c50a36f9e4cbfc69c64dcf2162382a1d250afa7f8dca27b
  - file: terraform-1.15.5-h76a2195_0.conda
    sha256: d44ba975db5801a2e841c0aebfc1d6743c7010450ab38d196a259102e9cb7c1e
  - file: terraform-provider-helm-3.1.2-h520bb56_0.conda
    sha256: 281e3fe187549cb775ac5f739e835f836f8d95a785de1a55eb3e6a0ee69a9a0f
  - file: terraform-provider-kubectl-2.1.3-h520bb56_1.conda
    sha256: 541f723f41cf68e10f48a94edc9bc058359f0828966cdf9017498d66f3b098c3
  - file: terraform-provider-kubernetes-3.1.0-h520bb56_0.conda
    sha256: 5e1b98053e45a7c97ac5dbde1236309f6c07d01ecdae23a714491f76f4269b93
  - file: terraform-provider-external-2.4.0-h520bb56_0.conda
    sha256: 9462537ae2639209408e26208898ec5deaff9fcf4188d3748d72c9de808d81d9
  - file: terraform-provider-local-2.9.0-h520bb56_0.conda
    sha256: d06723ca6a61c5fc4259156af0c9788b5c5ca09bce9a343d9700f35114826c92
  - file: terraform-provider-null-3.3.0-h520bb56_0.conda
    sha256: c48b9f9fba825db1e1f1a1c298840a6adf3b136a80284004e72e976d4005813f
  - file: terraform-provider-random-3.9.0-h520bb56_0.conda
    sha256: d502e018529db6294116ccee3cbae32208364ff47daaa02008ec9b773bfb255b
  - file: terraform-provider-time-0.14.0-h520bb56_0.conda
    sha256: a324f26fc3e628c80bf9e976365e27c54da5690a858747f7d74847387d482a39
  - file: terraform-provider-tls-4.3.0-h520bb56_0.conda
    sha256: e6cc20d5f59e3862ed8cdbb2f7d3dcd5e87ac66dd4150bb5b7d839a6bfb9502b
  # What else the shipped suite and its matrix use.
  - file: kubernetes-server-1.32.3-h6d84b8b_0.conda
    sha256: 2eef4c59ad4505b7b42c3e5aff72bb62fffa1d1c58f8ed8c90a339ff5f58cf6d
  - file: terraform-provider-kubernetes-2.23.0-h520bb56_0.conda
    sha256: e67a00fdf7ba714a9c81e08076f9058a1ec188131b8fe8adaeebb373ccc8f890
  - file: terraform-provider-kubernetes-2.38.0-h520bb56_0.conda
    sha256: 776e2e26c9757468fe57f5bee9b1c7a270ba340b68c24edadba2fb0793e1c8e1
