# `--kind-config multi-node`, for scenarios about placement. The harness supplies the name and the node image.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
networking:
  apiServerAddress: 127.0.0.1
nodes:
  - role: control-plane
  - role: worker
    labels: { topology.kubernetes.io/zone: a }
  - role: worker
    labels: { topology.kubernetes.io/zone: b }
