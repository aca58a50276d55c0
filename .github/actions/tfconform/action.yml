name: tfconform
description: Checks that a Terraform provider does to a Kubernetes cluster what the configuration says.

inputs:
  provider:
    description: The provider's binary, or anything else that --provider takes. One on each line.
    required: true
  baseline:
    description: A provider to compare with, so that only what regressed from it fails the step.
  known-failures:
    description: A known-failures file, so that only what differs from it fails the step.
  scenarios:
    description: Scenario files or folders, one on each line. Without any, the built-in suite runs.
  engine:
    description: What --engine takes, one on each line.
  cluster:
    description: What --cluster takes, one on each line.
  shard:
    description: I/N, to run one of N parts.
  arguments:
    description: Further arguments, one on each line.
  out:
    description: The folder for the reports.
    default: tfconform-out
  artifact:
    description: The name under which the reports are uploaded, unique in the workflow run. Empty for no upload.
    default: tfconform
  summary:
    description: Whether to add summary.md to the job's summary.
    default: "true"
  binary:
    description: A tfconform binary to use. Without one, it is built from the action's own revision and cached.

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH/../../.."
        echo "root=$PWD" >> "$GITHUB_OUTPUT"
        digest=$(find Cargo.toml Cargo.lock harness scenarios kind-config -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum)
        echo "key=$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-}-${digest%% *}" >> "$GITHUB_OUTPUT"

    - id: built
      if: inputs.binary == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/tfconform
        key: tfconform-binary-${{ steps.source.outputs.key }}
    - if: inputs.binary == '' && steps.built.outputs.cache-hit != 'true'
      shell: bash
      env:
        ROOT: ${{ steps.source.outputs.root }}
      run: |
        rustup toolchain install 1.95 --profile minimal --no-self-update
        cargo +1.95 install --locked --path "$ROOT/harness" --root "$RUNNER_TEMP/tfconform"
    # Saved at once, since the cache of a job that fails is not saved at its end.
    - if: inputs.binary == '' && steps.built.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/tfconform
        key: tfconform-binary-${{ steps.source.outputs.key }}

    - uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/tfconform-tools
        key: tfconform-tools-${{ steps.source.outputs.key }}-${{ inputs.artifact }}

    - shell: bash
      env:
        TFCONFORM_CACHE: ${{ runner.temp }}/tfconform-tools
        INPUT_BINARY: ${{ inputs.binary || format('{0}/tfconform/bin/tfconform', runner.temp) }}
        INPUT_PROVIDER: ${{ inputs.provider }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_KNOWN_FAILURES: ${{ inputs.known-failures }}
        INPUT_SCENARIOS: ${{ inputs.scenarios }}
        INPUT_ENGINE: ${{ inputs.engine }}
        INPUT_CLUSTER: ${{ inputs.cluster }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_OUT: ${{ inputs.out }}
      run: exec bash "$GITHUB_ACTION_PATH/run.sh"

    - if: ${{ !cancelled() && inputs.summary == 'true' }}
      shell: bash
      env:
        OUT: ${{ inputs.out }}
      run: if [ -f "$OUT/summary.md" ]; then cat "$OUT/summary.md" >> "$GITHUB_STEP_SUMMARY"; fi
    - if: ${{ !cancelled() && inputs.artifact != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.out }}
        overwrite: true
