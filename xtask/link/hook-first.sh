#!/usr/bin/env bash
# The linker of `cargo xtask dist` on x86-64 Linux. Most of a hook's time is page faults, since the
# few functions that it runs lie all over the program. So this links once, traces some hooks with
# Valgrind, and links again with those functions side by side.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
stripped=("$@" "$(dirname "$0")/start.s" -Wl,--entry=longrein_start)
with_symbols=()
for argument in "${stripped[@]}"; do
    [ "$argument" = -Wl,--strip-all ] || with_symbols+=("$argument")
done
cc "${with_symbols[@]}" -o "$scratch/longrein"

# Adds the functions that answer a call of this tool with this input.
trace() (
    cd "$scratch"
    printf '{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"%s","tool_input":%s}' "$@" |
        env -i HOME="$scratch" "$(command -v valgrind)" --quiet --tool=callgrind --demangle=no \
            --compress-strings=no --separate-recs=1 --callgrind-out-file=calls \
            ./longrein hook --dialect claude-code >/dev/null
    sed -n 's/^fn=//p' calls | sort -u >>order
)
mkdir "$scratch/.git"
trace Bash '{"command":"cd src && make test 2>&1 | tail -5; git diff --stat"}'
trace Bash '{"command":"git add . && git commit --no-verify -m \"A change\""}'
printf '[project]\ncheck = ["make test"]\n' >"$scratch/longrein.toml"
trace Write '{"file_path":"src/main.c","content":"text"}'

cc "${stripped[@]}" -Wl,--symbol-ordering-file="$scratch/order",--no-warn-symbol-ordering
