name: longrein
description: Runs a brief or a plan on a coding-agent CLI, and passes only when the work is proven
inputs:
  provider:
    description: The CLI, such as claude-code. Name several, one on each line, to install each; the first is the default.
    required: true
  model:
    description: The model
  brief:
    description: The file that says what to do
  plan:
    description: A plan or a folder of briefs, in place of `brief`
  preset:
    description: code or review. A brief has `code` by default, and a plan what it says itself.
  check:
    description: Commands that must pass, one on each line
  approvals:
    description: The folder with your approvals of the CLIs' versions
  args:
    description: More arguments for `longrein run` or `longrein batch`, one on each line
outputs:
  status:
    description: succeeded, failed or refused
    value: ${{ steps.run.outputs.status }}
  reason:
    description: Why a brief did not succeed
    value: ${{ steps.run.outputs.reason }}
  branch:
    description: The branch with a brief's work, if it had `--worktree`
    value: ${{ steps.run.outputs.branch }}
  answer:
    description: The file with a brief's answer
    value: ${{ steps.run.outputs.answer }}
  result:
    description: The file with the JSON result
    value: ${{ steps.run.outputs.result }}
  report:
    description: The file with the HTML report
    value: ${{ steps.run.outputs.report }}
runs:
  using: composite
  # Inputs reach the scripts as variables, never as part of a script.
  steps:
    - shell: bash
      env:
        INPUT_PROVIDER: ${{ inputs.provider }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: '"$GITHUB_ACTION_PATH/action/install.sh"'
    - id: run
      shell: bash
      env:
        INPUT_PROVIDER: ${{ inputs.provider }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_BRIEF: ${{ inputs.brief }}
        INPUT_PLAN: ${{ inputs.plan }}
        INPUT_PRESET: ${{ inputs.preset }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_APPROVALS: ${{ inputs.approvals }}
        INPUT_ARGS: ${{ inputs.args }}
      run: '"$GITHUB_ACTION_PATH/action/run.sh"'
