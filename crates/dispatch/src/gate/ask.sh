# A CLI's hook before each tool: hands the payload to the longrein that supervises the run, and
# prints its reply. Exit 2 with a message stops the call on every CLI.
PATH=/usr/bin:/bin:$PATH
folder=${0%/*}
reply="longrein: the run's gate cannot be reached"
# The pipe 0 stands ready for the one hook that creates 0.json. Any other makes its own.
claim_spare() { [ -p "$folder/0" ] && set -C && true >"$folder/0.json" && id=0; }
[ -p "$folder/calls" ] && { claim_spare 2>/dev/null || { id=$$ && mkfifo "$folder/$id"; }; } &&
    cat >>"$folder/$id.json" && [ -p "$folder/$id" ] &&
    { echo $id >>"$folder/calls" && IFS= read -r line <&3; } 3<>"$folder/$id" && reply=$line
case $reply in
    '') ;;
    '{'*) printf '%s\n' "$reply" ;;
    *) echo "$reply" >&2; exit 2 ;;
esac
