#!/usr/bin/env bash
# Turns the action's inputs into a command line. They come as variables, so that no shell reads them as code.
set -euo pipefail

# Adds each line of $2 that is not empty, after the prefix $1.
each() {
  local line
  while read -r line; do
    if [ -n "$line" ]; then command+=("$1$line"); fi
  done <<< "$2"
}

if [ -z "${INPUT_PROVIDER:-}" ] && [[ -z "${INPUT_MODULE:-}" || -n "${INPUT_BASELINE:-}" ]]; then
  # A run without it would test a published provider and pass. That is what the author of a module wants.
  echo "::error title=tfconform::the input 'provider' is empty"
  exit 2
elif [ -n "${INPUT_BASELINE:-}" ]; then
  command=(compare)
  each --old= "$INPUT_BASELINE"
  each --new= "$INPUT_PROVIDER"
else
  if [ -n "${INPUT_MODULE:-}" ]; then command=(module); else command=(run); fi
  each --provider= "${INPUT_PROVIDER:-}"
fi
if [ -n "${INPUT_BUDGET:-}" ]; then
  command[0]=sweep
  each --budget= "$INPUT_BUDGET"
fi
if [ "${INPUT_ALLOW_BREAKING:-}" = true ]; then command+=(--allow-breaking); fi
if [ -n "${INPUT_MODULE:-}" ]; then
  command+=(--module)
  from=${INPUT_FROM:-${PULL_REQUEST_BASE:+git:$PULL_REQUEST_BASE}}
  # The usual checkout has one commit. If the fetch fails, tfconform says that the revision is missing.
  if [ -z "${INPUT_FROM:-}" ] && [ -n "$from" ] && ! git -C "$INPUT_MODULE" cat-file -e "$PULL_REQUEST_BASE" 2> /dev/null; then
    git -C "$INPUT_MODULE" fetch --quiet --no-tags --depth=1 origin "$PULL_REQUEST_BASE" || true
  fi
  if [ "$from" != none ]; then each --from= "$from"; fi
  # Spelt as the default, the folder would be moved out of a module that is the whole repository.
  if [ "${INPUT_OUT:-}" = tfconform-out ]; then INPUT_OUT=./tfconform-out; fi
fi
each --var-file= "${INPUT_VAR_FILES:-}"
each --setup= "${INPUT_SETUP:-}"
each --known-failures= "${INPUT_KNOWN_FAILURES:-}"
each --engine= "${INPUT_ENGINE:-}"
each --cluster= "${INPUT_CLUSTER:-}"
each --check= "${INPUT_CHECK:-}"
each --upgrade-from= "${INPUT_UPGRADE_FROM:-}"
each --shard= "${INPUT_SHARD:-}"
each --out= "${INPUT_OUT:-}"
each "" "${INPUT_ARGUMENTS:-}"
command+=(--)
each "" "${INPUT_MODULE:-}"
each "" "${INPUT_SCENARIOS:-}"
exec "$INPUT_BINARY" "${command[@]}"
