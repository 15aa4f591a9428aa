# What ci/test and ci/full share. They run it from the checkout's root.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
cd "$root"
unset PYTHONPATH LANEWISE_MAX_ISA

host=$(uname -m)
riscv64_site=$root/build/wheel-riscv64/site

# Builds the wheel for architecture $1, unless this run already has.
declare -A built
build_wheel() {
    [[ ${built[$1]:-} ]] || ci/build-wheel "$1"
    built[$1]=yes
}

# Builds the wheel and installs it into .venv, with the extras in $1.
install_host_wheel() {
    build_wheel "$host"
    pip uninstall --quiet --yes lanewise 2>/dev/null
    pip install --quiet "$(echo dist/*"$host".whl)[$1]"
}

# Builds the wheel and has the guest's own pip install it, which also proves the tags.
install_riscv64_wheel() {
    build_wheel riscv64
    rm -rf "$riscv64_site"
    ci/qemu -m pip install --quiet --root-user-action=ignore --no-index --no-deps --target "$riscv64_site" dist/*riscv64.whl
}

# The tiers of the QEMU CPU that is named after tier $1.
tiers_up_to() {
    local ladder='portable rvv rvv_zvfhmin rvv_zvfh '
    echo "${ladder%%"$1" *}$1"
}

# Fails unless lanewise picks tier $1 in the Python that the remaining arguments start.
expect_tier() {
    local picked
    picked=$("${@:2}" -c 'import lanewise; print(lanewise.cpu().isa)')
    [[ $picked == "$1" ]] || die "expected the tier $1 but got $picked from: ${*:2}"
    echo "picked $picked"
}

# Runs the C test programs of a native build ($1: host or asan) on every tier of this machine.
native_programs() {
    "build/$1/harness" $(python -c 'import lanewise; print(*lanewise.cpu().isas)')
    "build/$1/pool_stress"
}

# Runs the `emulated` tests on tiers $1 (comma-separated); the remaining arguments are ci/qemu's options.
# $only_tests, if set, narrows them as pytest's -k does.
emulated_tests() {
    ci/qemu "${@:2}" -m pytest -q -p no:cacheprovider -m 'emulated and not peers and not slow' \
        --hypothesis-profile emulated --tiers "$1" -k "${only_tests:-}"
}

# Runs the C harness and the installed wheel on the QEMU CPU of tier $1, at VLEN $2.
riscv64_cpu() {
    local tiers=$(tiers_up_to "$1") # each is compared with portable, which needs a pass of its own on one CPU only
    ci/qemu --cpu "$1" --vlen "$2" --exec build/riscv64/harness ${tiers#portable }
    expect_tier "$1" ci/qemu --cpu "$1" --vlen "$2" --site "$riscv64_site"
    emulated_tests "$1" --cpu "$1" --vlen "$2" --site "$riscv64_site"
}

# Calls function $1 with the words of each remaining argument, as many at a time as there are CPUs.
each() {
    export -f "$1" tiers_up_to expect_tier emulated_tests die
    export riscv64_site
    printf '%s\n' "${@:2}" | xargs -L 1 -P "$(nproc)" bash -c '
        output=$(bash -euo pipefail -c "$*" 2>&1) && verdict=passed || verdict=FAILED
        printf -- "-- %s: %s in %s s\n%s\n" "$*" $verdict $SECONDS "$output"
        [[ $verdict == passed ]]' each "$1"
}
