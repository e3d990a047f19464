# shellcheck shell=bash
# Unpacks Debian packages of any architecture into a folder, without installing them or changing apt's state.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/utrace-tests

# private_apt TOOL ARCHITECTURE ARGUMENT...
private_apt() {
    local state=$CACHE/apt-$2
    mkdir -p "$state/lists/partial" "$state/archives/partial"
    "$1" -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" \
        -o Dir::State::Status=/dev/null -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)" "${@:3}"
}

# unpack_packages ARCHITECTURE FOLDER PACKAGE...: after `private_apt apt-get ARCHITECTURE update`.
unpack_packages() {
    local folder=$2 archive
    rm -rf "$folder.part"
    mkdir -p "$folder.part"
    (cd "$folder.part" && private_apt apt-get "$1" -qq download "${@:3}")
    for archive in "$folder.part"/*.deb; do
        dpkg-deb --extract "$archive" "$folder.part"
        rm "$archive"
    done
    mv "$folder.part" "$folder"
}

# cloud_kernel_package ARCHITECTURE: the name of the package that holds the current small kernel.
cloud_kernel_package() {
    private_apt apt-cache "$1" depends "linux-image-cloud-$1" | awk '$1 == "Depends:" && /linux-image/ { print $2 }'
}
