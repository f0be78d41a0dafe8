#!/bin/sh
# A fake of Grok Build. It speaks `streaming-json`, and runs its brief as a shell script.
case $1 in
--version) echo "grok 1.0.41 (fake)"; exit ;;
inspect) echo "{}"; exit ;;
--help)
    echo "--prompt-file --verbatim -m --reasoning-effort --permission-mode --sandbox --cwd"
    echo "--output-format --no-subagents --no-plan --no-alt-screen --disable-web-search --tools"
    echo "--disallowed-tools --allow --deny --json-schema"
    exit ;;
esac
brief=$2
while [ "$1" != -m ]; do shift; done
model=$2

# Adds a line to the file $HOME/NAME, and prints how many it has.
count() { echo "$model" >>"$HOME/$1"; wc -l <"$HOME/$1"; }
await() { until [ -e "$HOME/$1" ]; do sleep 0.02; done; }
tool() {
    calls=$((calls + 1))
    printf '{"type":"tool_call","toolCallId":"%s","toolName":"run_terminal_cmd","rawInput":{"command":"%s"}}\n' "$calls" "$1"
    eval "$2"
    printf '{"type":"tool_call_update","toolCallId":"%s","status":"completed"}\n' "$calls"
}
answer() {
    printf '{"type":"text","data":"%s"}\n' "$1"
    echo '{"type":"usage","usage":{"input_tokens":90,"output_tokens":10}}'
    echo '{"type":"end","stopReason":"end_turn"}'
    exit 0
}
fail() { printf '{"type":"error","message":"%s"}\n' "$1"; exit 1; }

. "$brief"
answer done
