# Codex's PreToolUse hook: holds one tool call to the rules of a run.
#
# Reads the list that rules.rs writes, then the payload. To allow, it prints a line for the
# witness. To block, it exits 2 with a reason that stream/hidden.rs knows. It is awk because
# every machine that runs Codex has one, and a library's caller has no longrein program.

FILENAME == ARGV[1] { rules[$1, ++count[$1]] = substr($0, length($1) + 2); next }
{ payload = payload $0 }

END {
    # With these two escapes out of the way, every quote starts or ends a JSON string.
    gsub(/\\\\/, "\001", payload)
    gsub(/\\"/, "\002", payload)
    tool = field("tool_name")
    if (tool == "") block("cannot read the tool call")
    if (tool == "Bash") check_command(field("command"))
    if (tool == "apply_patch") check_patch(field("command"), field("cwd"))
    if (covered("deny-tool", tool)) block("a deny rule stops " tool)
    if (tool ~ /^mcp__/ && !covered("allow-tool", tool)) block("no rule approves \"" tool "\"")
    print "{\"type\":\"ruling\"}"
}

# (reason: string) -> never
function block(reason) {
    print "longrein: " reason | "cat >&2"
    close("cat >&2")
    exit 2
}

# (text: string, old: string, new: string) -> string; gsub would read backslashes in `new`.
function replace(text, old, new,    parts, n, i) {
    n = split(text, parts, old)
    text = parts[1]
    for (i = 2; i <= n; i++) text = text new parts[i]
    return text
}

# (name: string) -> string: the payload's first string of that name, still escaped.
function escaped(name,    rest) {
    if (!match(payload, "\"" name "\": *\"")) return ""
    rest = substr(payload, RSTART + RLENGTH)
    return substr(rest, 1, index(rest, "\"") - 1)
}

# (name: string) -> string
function field(name,    text) {
    text = escaped(name)
    gsub(/\\n/, "\n", text)
    gsub(/\\t/, "\t", text)
    gsub(/\\r/, "\r", text)
    gsub(/\002/, "\"", text)
    return replace(text, "\001", "\\")
}

# (kind: string, text: string) -> boolean
function covered(kind, text,    i) {
    for (i = 1; i <= count[kind]; i++) if (text ~ rules[kind, i]) return 1
    return 0
}

# (patch: string, cwd: string) -> void
function check_patch(patch, cwd,    lines, n, i, path) {
    n = split(patch, lines, "\n")
    for (i = 1; i <= n; i++) {
        path = lines[i]
        if (!sub(/^[ \t]*\*\*\* ((Add|Update|Delete) File|Move to): /, "", path)) continue
        sub(/[ \t\r]+$/, "", path)
        if (path !~ /^\//) path = cwd "/" path
        while (sub(/\/\.?\//, "/", path) || sub(/^\/\.\.\//, "/", path)) continue
        while (sub(/\/[^\/]+\/\.\.\//, "/", path) || sub(/^\/\.\.\//, "/", path)) continue
        if (covered("protect", path)) block("a deny rule stops the edit of " path)
    }
}

# (command: string) -> void
function check_command(command,    shown, parts, n, i, approved) {
    shown = replace(replace(escaped("command"), "\002", "\\\""), "\001", "\\\\")
    if (count["all"] && !count["deny"]) return
    split_list(command)
    for (i = 1; i <= listed; i++) if (denied(words[i])) block("a deny rule stops \"" shown "\"")
    # Where the list cannot be followed, whatever might start a command is taken for one.
    n = opaque ? split(command, parts, /[;&|()`\n]/) : 0
    for (i = 1; i <= n; i++) {
        gsub(/["'\\]/, "", parts[i])
        if (denied(parts[i])) block("a deny rule stops \"" shown "\"")
    }
    if (covered("deny", command)) block("a deny rule stops \"" shown "\"")
    if (count["all"] || covered("exact", command)) return
    approved = !opaque
    for (i = 1; i <= listed; i++) {
        if (covered("allow", typed[i]) || covered("exact", typed[i])) continue
        if (!only_reads(active[i], words[i])) approved = 0
    }
    if (!approved) block("no rule approves \"" shown "\"")
}

# (command: string) -> void. Fills typed[1..listed] with each command as it was written,
# words[] with the same unquoted (a quoted space as \003), and active[] with `_` for whatever the
# shell takes literally. Sets `opaque` if more than those commands could run.
function split_list(command,    n, i, c, pair, quote, last) {
    n = length(command)
    for (i = 1; i <= n; i++) {
        c = substr(command, i, 1)
        pair = substr(command, i, 2)
        if (quote != "'" && (c == "`" || pair ~ /^\$[({[]/)) opaque = 1
        if (quote == "" && (c ~ /[()]/ || pair == "<<" || pair == "$'")) opaque = 1
        if (quote != "'" && c == "\\") {
            i++
            if (pair == "\\\n") { if (last == "$") opaque = 1; continue }
            add(pair, substr(pair, 2), "_")
            c = "escape"
        } else if (c == quote || (quote == "" && c ~ /["']/)) {
            quote = (quote == "") ? c : ""
            add(c, "", "\"")
        } else if (quote != "") add(c, c, (quote == "\"" && c !~ /[<>{ ]/) ? c : "_")
        else if (c == "#" && (text == "" || last ~ /^[ \t]$/)) {
            while (i < n && substr(command, i + 1, 1) != "\n") i++
        } else if (c ~ /[ \t]/) {
            if (text != "" && last !~ /^[ \t]$/) { text = text " "; plain = plain " "; live = live " " }
        } else if (c == "&" && (last ~ /^[<>]$/ || pair == "&>")) add(c, c, c)
        else if (c ~ /[;&|\n]/) end_command()
        else { if (last == "<" && c == "<") opaque = 1; add(c, c, c) }
        last = c
    }
    if (quote != "") opaque = 1
    end_command()
}

# (written: string, meant: string, acting: string) -> void
function add(written, meant, acting) {
    live = live acting
    text = text written
    plain = plain (meant == " " ? "\003" : meant)
}

# () -> void
function end_command() {
    sub(/ $/, "", text)
    sub(/ $/, "", plain)
    if (text != "") { typed[++listed] = text; words[listed] = plain; active[listed] = live }
    text = plain = live = ""
}

# (command: string) -> boolean. Looks past assignments, keywords, wrappers and the program's folder.
function denied(command,    wrappers) {
    wrappers = "[!{]|if|then|else|elif|do|while|until|time|env|command|exec|sudo|nohup|nice|timeout|xargs"
    gsub(/[ \t]+/, " ", command)
    gsub(/^ | $/, "", command)
    do if (covered("deny", replace(command, "\003", " "))) return 1
    while (sub("^(" wrappers "|[A-Za-z_][A-Za-z_0-9]*=[^ ]*|[-0-9<>][^ ]*) ", "", command) ||
           sub(/^[^ ]*\//, "", command))
    return 0
}

# (syntax: string, command: string) -> boolean. Codex has no tool for reading but these.
function only_reads(syntax, command) {
    syntax = syntax " "
    while (sub(/ (2>&1|2?> ?\/dev\/null) /, " ", syntax)) continue
    if (syntax ~ /[<>{]|\$[A-Za-z_0-9@*]/) return 0
    command = command " "
    if (command ~ /^(cat|cd|cut|echo|grep|head|ls|nl|pwd|stat|tail|tr|true|wc|which) /) return 1
    if (command ~ /^rg /) return command !~ / --(pre|hostname-bin)/
    if (command ~ /^sort /) return command !~ / (-[a-zA-Z]*o|--(o|co))/
    if (command ~ /^find /) return command !~ / -(exec|ok|delete|fls|fprint)/
    if (command ~ /^sed /) return command ~ /^sed -n [0-9,$;p]+ ([^- ][^ ]* )*$/
    if (command ~ /^git (--no-pager )?(status|log|diff|show|blame|ls-files|rev-parse) /)
        return command !~ / --(output|ext-diff|textconv)/
    return 0
}
