#!/bin/sh
# Shows the defect in report.md with only tofu and kubectl. It makes and deletes objects on the cluster that KUBECONFIG
# names, so use one that you can throw away. Set ENGINE=terraform to use Terraform.
# Exits with 1 if the defect shows, with 0 if it does not, and with 2 if something else failed.
set -u
if [ -z "${KUBECONFIG:-}" ]; then
  echo "Set KUBECONFIG to a cluster that you can throw away." >&2
  exit 2
fi
KUBE_CONFIG_PATH=$(cd "$(dirname "$KUBECONFIG")" && pwd)/$(basename "$KUBECONFIG") || exit 2
export KUBE_CONFIG_PATH KUBECONFIG="$KUBE_CONFIG_PATH"
here=$(cd "$(dirname "$0")" && pwd) && work=$(mktemp -d) && cd "$work" || exit 2

engine() { "${ENGINE:-tofu}" "$@"; }
apply() { cp "$here/step-$1/main.tf" . && engine apply -auto-approve -input=false; }
destroy() { engine destroy -auto-approve -input=false; }
set_up() { [ ! -f "$here/setup.json" ] || kubectl create -f "$here/setup.json"; }
clear_away() {
  # A destroy that refreshes also plans the configuration, which may be what fails.
  destroy || engine destroy -auto-approve -input=false -refresh=false || return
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

# Installs the provider that this file names, or else the one under test.
use() { cp "$here/${1:-versions.tf}" versions.tf && engine init -upgrade -input=false; }
begin() { { [ ! -d "$here/fixtures" ] || cp -R "$here/fixtures/." .; } && use "${1:-}" && set_up || exit 2; }
