# Sourced by every script here: strict mode, the checkout as $root, and the toolchain's cache as $cache.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/lanewise-toolchain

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
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "${missing[@]}" >/dev/null ||
        { echo "Could not install the Debian packages ${missing[*]}" >&2; return 1; }
}

# Sets $cross to the CMake options that build for architecture $1 with compiler $2.
cross_options() {
    [[ -e $cache/$1/.complete ]] || "$root/ci/toolchain" "$1"
    cross=("-DCMAKE_TOOLCHAIN_FILE=$root/ci/cross.cmake" "-DLW_ARCH=$1" "-DLW_SYSROOT=$cache/$1" "-DCMAKE_C_COMPILER=$2")
}
