#!/bin/busybox sh
# A STAND-IN for the k3s image: a real etcd, API server and controller manager, and no kubelet.
# An image that has /bin/node runs that stand-in for one.
# It keeps what k3s promises its callers: the flags, the port, the kubeconfig's path and the ready line.
set -eu
/bin/busybox --install /bin
[ "$1" = server ] && shift
for flag; do
    case $flag in
        --snapshotter=* | --disable=* | --disable-helm-controller | --disable-network-policy) ;;
        --egress-selector-mode=disabled | --kubelet-arg=*) ;;
        *) echo "the stand-in does not know $flag" && exit 1 ;;
    esac
done

cd /etc/rancher/k3s
store=http://127.0.0.1:2379
etcd --data-dir=/data --unsafe-no-fsync --listen-client-urls=$store --advertise-client-urls=$store \
    --listen-peer-urls=http://127.0.0.1:2380 --logger=zap --log-level=warn &

# With no kubelet to register a node, one goes straight into the store.
encode() { printf %s "$1" | base64 -w 0; }
node='{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "stand-in", "uid": "stand-in"},
    "status": {"conditions": [{"type": "Ready", "status": "True"}]}}'
put="{\"key\": \"$(encode /registry/minions/stand-in)\", \"value\": \"$(encode "$node")\"}"
until [ -x /bin/node ] || wget -q -O /dev/null --post-data "$put" $store/v3/kv/put; do sleep 0.1; done

kube-apiserver --etcd-servers=$store --secure-port=6443 --tls-cert-file=api.crt --tls-private-key-file=api.key \
    --client-ca-file=ca.crt --authorization-mode=RBAC --service-cluster-ip-range=10.43.0.0/16 \
    --service-account-issuer=https://kubernetes.default.svc --service-account-key-file=api.pub \
    --service-account-signing-key-file=api.key &
until nc 127.0.0.1 6443 </dev/null 2>/dev/null; do sleep 0.1; done
# It gives up if the API server takes more than 10 s to turn healthy.
until kube-controller-manager --kubeconfig=k3s.yaml --secure-port=0 --leader-elect=false --root-ca-file=ca.crt \
    --controllers='*,-nodelifecycle' --service-account-private-key-file=api.key; do sleep 1; done &
if [ -x /bin/node ]; then STAND_IN_NODE_KUBECONFIG=k3s.yaml /bin/node & fi
echo "Node controller sync successful" >&2
wait
