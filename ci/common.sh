# Sourced by every script here: strict mode, the checkout as $root, and the toolchain's cache as $cache.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/lanewise-toolchain
[[ ${VIRTUAL_ENV:-} ]] || PATH=$root/.venv/bin:$PATH

say() { printf '\n== %s\n' "$*" >&2; }
die() { printf '%s: %s\n' "${0##*/}" "$*" >&2; exit 1; }
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2; exit 2; }

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# Installs those of the Debian packages that are missing.
apt_install() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Installing ${missing[*]}"
    as_root apt-get update -qq || true # an unrelated, unreachable repository must not stop us
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qqy -o DPkg::Lock::Timeout=600 \
        --no-install-recommends "${missing[@]}" >/dev/null ||
        { echo "Could not install the Debian packages ${missing[*]}" >&2; return 1; }
}

# Sets $cross to the CMake options that build for architecture $1 with compiler $2.
cross_options() {
    [[ -e $cache/$1/.complete ]] || "$root/ci/toolchain" "$1"
    cross=("-DCMAKE_TOOLCHAIN_FILE=$root/ci/cross.cmake" "-DLW_ARCH=$1" "-DLW_SYSROOT=$cache/$1" "-DCMAKE_C_COMPILER=$2")
}

# Installs what `pip install .` needs from the system, and creates .venv.
make_venv() {
    apt_install gcc libc6-dev git python3-dev python3-venv || echo "Going on with what this machine has" >&2
    [[ -x $root/.venv/bin/pip ]] || python3 -m venv "$root/.venv"
}

# Creates .venv with the build tools and linters if need be, and activates it.
use_venv() {
    if ! cmp -s "$root/pyproject.toml" "$root/.venv/installed-for.toml"; then
        say "Setting up .venv"
        make_venv
        "$root/.venv/bin/python" -m pip install --quiet 'pip>=25.1'
        "$root/.venv/bin/pip" install --quiet --group "$root/pyproject.toml:build" --group "$root/pyproject.toml:lint"
        cp "$root/pyproject.toml" "$root/.venv/installed-for.toml"
    fi
    export VIRTUAL_ENV=$root/.venv PATH=$root/.venv/bin:$PATH
}
