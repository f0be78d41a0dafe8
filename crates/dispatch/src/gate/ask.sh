# A CLI's hook before each tool: hands the payload to the longrein that supervises the run, and
# prints its reply. Exit 2 with a message stops the call on every CLI.
PATH=/usr/bin:/bin:$PATH
folder=${0%/*}
reply="longrein: the run's gate cannot be reached"
[ -p "$folder/calls" ] && mkfifo "$folder/$$" && cat >"$folder/$$.json" &&
    { echo $$ >"$folder/calls" && IFS= read -r reply <&3; } 3<>"$folder/$$"
case $reply in
    '') ;;
    '{'*) printf '%s\n' "$reply" ;;
    *) echo "$reply" >&2; exit 2 ;;
esac
