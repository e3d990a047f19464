# shellcheck shell=bash disable=SC2034
# The Debian packages that utrace needs, for ./bootstrap and .ci/run.

BUILD_PACKAGES=(gcc g++ make autoconf automake libtool pkg-config liblz4-dev libnuma-dev libxxhash-dev libyaml-dev
    libdw-dev libelf-dev libiberty-dev zlib1g-dev libzstd-dev libjson-c-dev libsqlite3-dev nettle-dev libprotobuf-c-dev protobuf-c-compiler)
# A test whose tool is absent reports a skip.
TEST_PACKAGES=(libcunit1-dev jq sqlite3 gdb strace procps mount xz-utils groff-base protobuf-compiler python3 python3-dev
    python3-lz4 python3-xxhash python3-yaml spin cmake libdrm-dev)
BENCH_PACKAGES=(time python3 python3-lz4 python3-xxhash liblttng-ust-dev lttng-tools python3-barectf babeltrace2 linux-perf)

installed_packages=false

# install_packages NAME...: those that are missing, and that this distribution has.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu. Make sure that you have the equivalents of: $*"
        return
    fi
    local package missing=() available=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    if ((EUID != 0)); then
        as_root=(sudo)
        if ! command -v sudo >/dev/null; then
            echo "Going on without these packages, which only root can install: ${missing[*]}"
            return
        fi
    fi
    echo "Installing: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq || true
    for package in "${missing[@]}"; do
        if [[ $(LC_ALL=C apt-cache policy "$package") == *'Candidate: '[0-9]* ]]; then
            available+=("$package")
        else
            echo "This distribution has no $package."
        fi
    done
    ((${#available[@]} > 0)) || return 0
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${available[@]}" >/dev/null
    installed_packages=true
} >&2
