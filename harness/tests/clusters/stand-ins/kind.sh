#!/bin/sh
# A STAND-IN for kind, whose nodes need privileges. It takes kind's flags, uses kind's names and labels, and runs the
# stand-in for k3s as the only node. It leaves a copy of the cluster file beside itself.
set -eu
action="$1 $2"
shift 2
while [ $# -gt 0 ]; do
    case $1 in
        --retain) ;;
        --name) name=$2 && shift ;;
        --image) image=$2 && shift ;;
        --config) cp "$2" "${0%/*}/given.yaml" && shift ;;
        --kubeconfig) kubeconfig=$2 && shift ;;
        -*) echo "ERROR: unknown flag: $1" >&2 && exit 1 ;;
        *) folder=$1 ;;
    esac
    shift
done
node=$name-control-plane

case $action in
    "create cluster")
        docker run --detach --name "$node" --label "io.x-k8s.kind.cluster=$name" --publish 127.0.0.1::6443 \
            --network "$KIND_EXPERIMENTAL_DOCKER_NETWORK" "$image" server
        until docker logs "$node" 2>&1 | grep -q "Node controller sync successful"; do
            [ "$(docker inspect --format '{{.State.Running}}' "$node")" = true ] && sleep 0.5 && continue
            echo "ERROR: failed to create cluster: the node has stopped" >&2 && exit 1
        done
        docker exec "$node" sed "s/127.0.0.1:6443/$(docker port "$node" 6443)/" /etc/rancher/k3s/k3s.yaml >"$kubeconfig"
        ;;
    "export logs") mkdir "$folder/$node" && docker logs "$node" >"$folder/$node/serial.log" 2>&1 ;;
    *) exit 1 ;;
esac
