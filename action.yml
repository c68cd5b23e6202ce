name: cardwright
description: Lint an A2A Agent Card, classify a change to it, or check a deployed agent against it.

inputs:
  command:
    description: lint, diff or doctor.
    default: lint
  arguments:
    description: The command's arguments, one on each line. No shell reads them.
    required: true
  extras:
    description: Extras to install, such as grpc.
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/cardwright"
        "$RUNNER_TEMP/cardwright/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/constraints.txt" \
          "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"

    - shell: bash
      env:
        CARDWRIGHT: ${{ runner.temp }}/cardwright/bin/cardwright
        COMMAND: ${{ inputs.command }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        arguments=()
        while IFS= read -r line; do
          if [ -n "$line" ]; then arguments+=("$line"); fi
        done <<< "$ARGUMENTS"
        case "$COMMAND" in
          lint) "$CARDWRIGHT" lint --format github "${arguments[@]}" ;;
          diff) "$CARDWRIGHT" diff --format markdown "${arguments[@]}" | tee -a "$GITHUB_STEP_SUMMARY" ;;
          doctor) "$CARDWRIGHT" doctor "${arguments[@]}" ;;
          *) echo "::error::command must be lint, diff or doctor"; exit 2 ;;
        esac
