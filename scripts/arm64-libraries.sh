#!/bin/sh
# Usage: scripts/arm64-libraries.sh DIR
#
# Unpacks into DIR Debian's arm64 builds of the libraries that the tests link. It keeps package lists of its
# own, so it needs no root and does not add an architecture to this machine.
set -eu

[ $# = 1 ] || { echo "usage: $0 DIR" >&2; exit 2; }
packages="libfmt-dev libfmt9 libxxhash-dev libgtest-dev libgmock-dev librapidcheck-dev"
[ "$(cat "$1/packages" 2>/dev/null)" != "$packages" ] || exit 0
command -v apt-get >/dev/null || { echo "$0 needs Debian 12's apt" >&2; exit 2; }

mkdir -p "$1"
root=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p lists/partial cache
: >status
apt_get() {
  apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
    -o Dir::State::Lists="$scratch/lists" -o Dir::State::status="$scratch/status" \
    -o Dir::Cache="$scratch/cache" "$@"
}

# One unreachable source should not stop the others from serving.
apt_get update || echo "apt-get update failed; trying with the package lists that came." >&2
# shellcheck disable=SC2086 # A list of packages.
apt_get download $packages
for package in ./*.deb; do dpkg-deb --extract "$package" "$root"; done
echo "$packages" >"$root/packages"
