name: tfconform
description: Checks that a Terraform provider does to a Kubernetes cluster what the configuration says.

inputs:
  provider:
    description: The provider's binary, or anything else that --provider takes. One on each line. Required without a module.
  module:
    description: The folder of a module to test, in place of scenarios.
  var-files:
    description: The module's variable files, one on each line.
  setup:
    description: Files of objects that the module expects to exist, one on each line.
  from:
    description: The module's earlier revision, as a folder or git:REVISION. By default the base of the pull request; "none" for none.
  baseline:
    description: A provider to compare with, so that only what regressed from it fails the step.
  budget:
    description: A time such as 5m. With it, the provider's schema is swept for that long, in place of scenarios.
  allow-breaking:
    description: With a baseline and a budget, "true" lists the breaking changes and lets them pass.
    default: "false"
  known-failures:
    description: A known-failures file, so that only what differs from it fails the step.
  scenarios:
    description: Scenario files or folders, one on each line. Without any, the built-in suite runs.
  engine:
    description: What --engine takes, one on each line.
  cluster:
    description: What --cluster takes, one on each line.
  check:
    description: The optional checks to run in place of all of them, or "core" for none, one on each line. They add to those of the known-failures file.
  upgrade-from:
    description: Earlier providers whose state must give an empty plan, one on each line.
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
    description: A tfconform binary to use. Without one, the action's release is downloaded, or its revision is built.

runs:
  using: composite
  steps:
    - id: source
      if: inputs.binary == ''
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        REPOSITORY: ${{ github.action_repository }}
        REVISION: ${{ github.action_ref }}
      run: |
        bash "$GITHUB_ACTION_PATH/download.sh" "$REPOSITORY" "$REVISION" "$RUNNER_TEMP/tfconform"
        if [ -x "$RUNNER_TEMP/tfconform/bin/tfconform" ]; then exit; fi
        cd "$GITHUB_ACTION_PATH/../../.."
        echo "root=$PWD" >> "$GITHUB_OUTPUT"
        digest=$(find Cargo.toml Cargo.lock crates harness scenarios kind-config -type f -print0 | sort -z | xargs -0 shasum -a 256 | shasum -a 256)
        echo "key=$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-}-${digest%% *}" >> "$GITHUB_OUTPUT"

    # These three steps run only where there is no release to download.
    - id: built
      if: steps.source.outputs.key != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/tfconform
        key: tfconform-binary-${{ steps.source.outputs.key }}
    - if: steps.source.outputs.key != '' && steps.built.outputs.cache-hit != 'true'
      shell: bash
      env:
        ROOT: ${{ steps.source.outputs.root }}
      run: |
        rustup toolchain install 1.95 --profile minimal --no-self-update
        cargo +1.95 install --locked --path "$ROOT/harness" --root "$RUNNER_TEMP/tfconform"
    # It is saved at once, since the cache of a job that fails is not saved at its end.
    - if: steps.source.outputs.key != '' && steps.built.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/tfconform
        key: tfconform-binary-${{ steps.source.outputs.key }}

    - id: tools
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/tfconform-tools
        key: tfconform-tools-${{ runner.os }}-${{ runner.arch }}-${{ inputs.artifact }}-
        restore-keys: tfconform-tools-${{ runner.os }}-${{ runner.arch }}-${{ inputs.artifact }}-

    - shell: bash
      env:
        TFCONFORM_CACHE: ${{ runner.temp }}/tfconform-tools
        INPUT_BINARY: ${{ inputs.binary || format('{0}/tfconform/bin/tfconform', runner.temp) }}
        INPUT_PROVIDER: ${{ inputs.provider }}
        INPUT_MODULE: ${{ inputs.module }}
        INPUT_VAR_FILES: ${{ inputs.var-files }}
        INPUT_SETUP: ${{ inputs.setup }}
        INPUT_FROM: ${{ inputs.from }}
        PULL_REQUEST_BASE: ${{ github.event.pull_request.base.sha }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_ALLOW_BREAKING: ${{ inputs.allow-breaking }}
        INPUT_KNOWN_FAILURES: ${{ inputs.known-failures }}
        INPUT_SCENARIOS: ${{ inputs.scenarios }}
        INPUT_ENGINE: ${{ inputs.engine }}
        INPUT_CLUSTER: ${{ inputs.cluster }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_UPGRADE_FROM: ${{ inputs.upgrade-from }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_OUT: ${{ inputs.out }}
      run: exec bash "$GITHUB_ACTION_PATH/run.sh"

    # The key names what the cache holds, so a run that adds a tool saves it anew, also when the gate is red.
    - id: fetched
      if: ${{ !cancelled() }}
      shell: bash
      env:
        PREFIX: tfconform-tools-${{ runner.os }}-${{ runner.arch }}-${{ inputs.artifact }}-
      run: |
        shopt -s nullglob
        tools=("$RUNNER_TEMP"/tfconform-tools/*/*/)
        digest=$(printf '%s\n' "${tools[@]}" | shasum -a 256)
        if [ ${#tools[@]} -gt 0 ]; then echo "key=$PREFIX${digest%% *}" >> "$GITHUB_OUTPUT"; fi
    - if: ${{ !cancelled() && steps.fetched.outputs.key != '' && steps.fetched.outputs.key != steps.tools.outputs.cache-matched-key }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/tfconform-tools
        key: ${{ steps.fetched.outputs.key }}

    - if: ${{ !cancelled() && inputs.summary == 'true' }}
      shell: bash
      env:
        OUT: ${{ inputs.out }}
      run: if [ -f "$OUT/summary.md" ]; then cat "$OUT/summary.md" >> "$GITHUB_STEP_SUMMARY"; fi
    - if: ${{ !cancelled() && inputs.artifact != '' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.out }}
        overwrite: true
