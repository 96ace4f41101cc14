name: extlock
description: Check the lock of a repository's agent skills, plugins and MCP servers, and show what a change approves.

inputs:
  since:
    description: The revision to compare with. By default, the base of the pull request or merge group, or the commit before the push.
    default: ""
  directory:
    description: The folder that holds extlock.lock.
    default: .
  trust:
    description: Whether the waivers and other exceptions in the project's extlock.toml count.
    default: "true"
  strict:
    description: Whether a verdict of review fails too.
    default: "false"
  install:
    description: Whether to install what is locked before verifying, for a project that does not commit its extensions.
    default: "false"
  binary:
    description: An extlock to run. By default, the action builds its own revision.
    default: ""

outputs:
  diff:
    description: A file that holds the diff as Markdown, to post as a comment.
    value: ${{ steps.check.outputs.diff }}

runs:
  using: composite
  steps:
    - id: check
      shell: bash
      # Inputs reach the script as variables, so none can become shell code.
      env:
        INPUT_SINCE: ${{ inputs.since || github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_TRUST: ${{ inputs.trust }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_INSTALL: ${{ inputs.install }}
        INPUT_BINARY: ${{ inputs.binary }}
      run: bash "$GITHUB_ACTION_PATH/.ci/action"
