#!/usr/bin/env bash
# Usage: download.sh REPOSITORY REVISION FOLDER
# Installs FOLDER/bin/tfconform if the revision is the tag of a release. Otherwise it leaves the binary to be built.
set -euo pipefail
repository=$1 revision=$2 folder=$3

[[ $revision == v[0-9]* ]] || exit 0
archive=tfconform-$revision-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m).tar.gz
mkdir -p "$folder/bin"
cd "$folder"
if ! gh release download "$revision" --repo "$repository" --pattern "$archive" --pattern SHA256SUMS --clobber \
  || [ ! -f "$archive" ]; then
  echo "::notice title=tfconform::cannot download $archive, so tfconform is built from source"
  exit 0
fi
shasum -a 256 --check --ignore-missing SHA256SUMS
tar -C bin -xzf "$archive"
