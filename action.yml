name: Shark performance gate
description: Runs two builds in turn, fails on a regression, and names the functions that caused it.
inputs:
  before:
    description: The baseline's command. Leave it out with a suite.
  after:
    description: The command to compare with it.
  suite:
    description: A JSON5 file of named benchmarks, in place of the two commands.
  fail-above:
    description: The threshold, as a share of the baseline's total, such as 2%. Without it, a suite's own holds, or else 2%.
  config:
    description: What to record, such as instruction-count. The default is a time profile.
  flags:
    description: Further flags of shark bench, separated by spaces.
  results:
    description: The folder for comment.md, junit.xml, report.json and both sides' sessions.
    default: shark-results
  comment:
    description: Whether to post the report on the pull request, which needs the pull-requests write permission.
    default: "false"
  token:
    description: The token to post with.
    default: ${{ github.token }}
outputs:
  status:
    description: 0 for a pass, 1 for a regression, and 2 for an error.
    value: ${{ steps.gate.outputs.status }}
runs:
  using: composite
  steps:
    - name: Set up Shark
      shell: bash
      run: '"$GITHUB_ACTION_PATH/Scripts/github-action" set-up'
      env:
        CONFIG: ${{ inputs.config }}
        SUITE: ${{ inputs.suite }}
    - name: Compare
      id: gate
      shell: bash
      run: '"$GITHUB_ACTION_PATH/Scripts/github-action" compare'
      env:
        BEFORE: ${{ inputs.before }}
        AFTER: ${{ inputs.after }}
        SUITE: ${{ inputs.suite }}
        FAIL_ABOVE: ${{ inputs.fail-above }}
        CONFIG: ${{ inputs.config }}
        FLAGS: ${{ inputs.flags }}
        RESULTS: ${{ inputs.results }}
    - name: Keep the evidence
      if: failure() && steps.gate.outputs.status != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.results }}
        path: ${{ inputs.results }}
    - name: Comment
      if: ${{ !cancelled() && inputs.comment == 'true' && github.event.pull_request && hashFiles(format('{0}/comment.md', inputs.results)) != '' }}
      shell: bash
      run: gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY" --body-file "$RESULTS/comment.md"
      env:
        GH_TOKEN: ${{ inputs.token }}
        NUMBER: ${{ github.event.pull_request.number }}
        RESULTS: ${{ inputs.results }}
