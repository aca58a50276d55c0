#!/bin/sh
# Shows the defect in report.md with only tofu and kubectl. It makes and deletes objects on the cluster that KUBECONFIG
# names, so use one that you can throw away. Set ENGINE=terraform to use Terraform, and PROVIDER to the path of
# a provider's binary to use your own build.
# Exits with 1 if the defect shows, with 0 if it does not, and with 2 if something else failed.
set -u
if [ ! -f "${KUBECONFIG:-}" ]; then
  echo "Set KUBECONFIG to the one file of a cluster that you can throw away." >&2
  exit 2
fi
config=$(cd "$(dirname "$KUBECONFIG")" && pwd)/$(basename "$KUBECONFIG") || exit 2
# A provider takes KUBE_HOST and the like over any file, and the engine takes options and a state's place from these.
for name in $(env | sed -nE 's/^((HELM_)?KUBE[A-Z0-9_]*|TF_CLI_ARGS[a-z_]*|TF_DATA_DIR|TF_WORKSPACE)=.*/\1/p'); do
  unset "$name"
done
export KUBECONFIG="$config" KUBE_CONFIG_PATH="$config" KUBE_CONFIG="$config"
if [ -n "${PROVIDER:-}" ]; then
  build=$(cd "$(dirname "$PROVIDER")" && pwd)/$(basename "$PROVIDER") && [ -x "$build" ] ||
    { echo "PROVIDER is not the path of a program." >&2 && exit 2; }
fi
here=$(cd "$(dirname "$0")" && pwd) && work=$(mktemp -d) && cd "$work" || exit 2

own=
# Notes the address of an object that the script will make. It never takes one that was there before.
will_make() {
  if kubectl get --raw "$1" >/dev/null 2>&1; then echo "$1 is on the cluster already." >&2 && exit 2; fi
  own="$own $1"
}
engine() { "${ENGINE:-tofu}" "$@"; }
apply() { cp "$here/step-$1/main.tf" . && engine apply -auto-approve -input=false; }
destroy() { engine destroy -auto-approve -input=false; }
set_up() { [ ! -f "$here/setup.json" ] || kubectl create -f "$here/setup.json"; }
clear_away() {
  # A destroy that refreshes also plans the configuration, which may be what fails.
  destroy || engine destroy -auto-approve -input=false -refresh=false || is_stuck=1
  # A provider that crashes in a create leaves an object that is in no state.
  for url in $own; do
    ! kubectl get --raw "$url" >/dev/null 2>&1 || kubectl delete --raw "$url" || return
  done
  [ -z "${is_stuck:-}" ] || { unset is_stuck; [ -n "$own" ] && rm -f terraform.tfstate; } || return
  [ ! -f "$here/setup.json" ] || kubectl delete --ignore-not-found -f "$here/setup.json"
}
# Ends the script with this code and message. The state stays in the working folder if the objects could not be deleted.
finish() {
  if clear_away >/dev/null 2>&1; then rm -rf "$work"; else echo "The clean-up failed. The state is in $work." >&2; fi
  echo "$2"
  exit "$1"
}
broken() { finish 2 "Something else failed."; }
shown() { finish 1 "The defect shows: $1"; }
not_shown() { finish 0 "The defect does not show."; }

trap 'finish 2 Interrupted.' INT TERM
# Installs the provider that this file names, or else the one under test.
use() {
  cp "$here/${1:-versions.tf}" versions.tf || return
  [ -n "${PROVIDER:-}" ] && [ -z "${1:-}" ] || { engine init -upgrade -input=false; return; }
  source=$(sed -n 's/.*source = "\([^"]*\)".*/\1/p' versions.tf)
  mkdir -p build && ln -sf "$build" "build/terraform-provider-${source##*/}" && rm -f .terraform.lock.hcl || return
  printf 'provider_installation {\n  dev_overrides { "%s" = "%s" }\n}\n' "$source" "$work/build" >build.tfrc
  export TF_CLI_CONFIG_FILE="$work/build.tfrc"
}
begin() { { [ ! -d "$here/fixtures" ] || cp -R "$here/fixtures/." .; } && use "${1:-}" && set_up || exit 2; }
