#!/usr/bin/env bash
# Runs a brief or a plan, writes the step's summary and outputs, and exits as longrein does.
set -euo pipefail

out=$(mktemp -d "$RUNNER_TEMP/longrein.XXXXXX")
preset=${INPUT_PRESET:-}
if [ -n "${INPUT_BRIEF:-}" ] && [ -z "${INPUT_PLAN:-}" ]; then
    args=(run "--brief=$INPUT_BRIEF")
    preset=${preset:-code}
elif [ -n "${INPUT_PLAN:-}" ] && [ -z "${INPUT_BRIEF:-}" ]; then
    args=(batch)
else
    echo 'Give the action a brief or a plan, and not both.' >&2
    echo status=refused >>"$GITHUB_OUTPUT"
    exit 2
fi

# Adds each line of $2 that is not blank as one argument, after the prefix $1.
add_lines() {
    local line
    while IFS= read -r line; do
        [ -z "${line//[[:space:]]/}" ] || args+=("$1$line")
    done <<<"${2//$'\r'/}"
}

read -r provider <<<"${INPUT_PROVIDER//$'\r'/}"
add_lines --provider= "$provider"
add_lines --model= "${INPUT_MODEL:-}"
add_lines --preset= "$preset"
add_lines --check= "${INPUT_CHECK:-}"
add_lines '' "${INPUT_ARGS:-}"
args+=(--json "--html=$out/report.html" "--markdown=$out/summary.md")
[ -z "${INPUT_PLAN:-}" ] || args+=(-- "$INPUT_PLAN")
if [ -n "${INPUT_APPROVALS:-}" ]; then
    LONGREIN_APPROVALS=$(cd -- "$INPUT_APPROVALS" && pwd)
    export LONGREIN_APPROVALS
fi

code=0
longrein "${args[@]}" >"$out/result.json" || code=$?

# The last line is a run's result, or a batch's totals.
last() { tail -n 1 "$out/result.json" | jq --raw-output "$1 // empty"; }
case $code in
0) status=succeeded ;;
2) status=refused ;;
*) status=failed ;;
esac
last .answer >"$out/answer.md"
[ ! -f "$out/summary.md" ] || cat "$out/summary.md" >>"$GITHUB_STEP_SUMMARY"
{
    echo "status=$status"
    echo "reason=$(last .reason)"
    echo "branch=$(last .worktree.branch)"
    echo "answer=$out/answer.md"
    echo "result=$out/result.json"
    echo "report=$out/report.html"
} >>"$GITHUB_OUTPUT"
echo "longrein: $status $(last .reason)"
exit "$code"
