#!/usr/bin/env bash
# Puts longrein, and each provider's CLI in the version that longrein was tested with, on the
# PATH of the steps that follow. Needs curl, jq and npm.
set -euo pipefail

tools=$RUNNER_TEMP/longrein-tools
mkdir -p "$tools/bin"
export PATH=$PATH:$tools/bin

download_release() {
    local system=unknown-linux-gnu machine archive
    [ "$(uname -s)" != Darwin ] || system=apple-darwin
    machine=$(uname -m)
    archive=longrein-${machine/arm64/aarch64}-$system.tar.gz
    local release=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$ACTION_REF
    cd "$tools"
    curl --fail --silent --show-error --location --remote-name-all "$release/$archive" "$release/$archive.sha256"
    shasum -a 256 --check "$archive.sha256"
    tar xzf "$archive" -C bin longrein
}

if command -v longrein >/dev/null; then
    echo "Using $(command -v longrein)"
elif [[ ${ACTION_REF:-} =~ ^v[0-9]+\.[0-9]+\.[0-9]+$ ]]; then
    (download_release)
else
    echo 'This is no release of the action, so longrein is compiled.'
    cargo install --quiet --locked --root "$tools" --path "$GITHUB_ACTION_PATH/crates/longrein"
fi

# Only a throwaway machine is changed. Elsewhere longrein takes the boundary that it finds.
if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && [ "$(uname -s)" = Linux ]; then
    sudo apt-get update -qq
    sudo apt-get install -qq --yes bubblewrap socat
    sudo sysctl --quiet --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
fi

while read -r provider; do
    [ -n "$provider" ] || continue
    package=$(longrein profiles --json -- "$provider" | jq --raw-output '.package // empty | "\(.name)@\(.version)"')
    if [ -z "$package" ]; then
        echo 'That CLI is not on npm; install it in an earlier step.'
        continue
    fi
    npm install --global --prefix "$tools" --no-audit --no-fund --loglevel=error "$package"
done <<<"${INPUT_PROVIDER//$'\r'/}"

echo "$tools/bin" >>"$GITHUB_PATH"
