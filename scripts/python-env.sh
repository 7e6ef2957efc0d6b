#!/bin/sh
# Usage: scripts/python-env.sh FOLDER
# Makes FOLDER a virtual environment that holds python/requirements.txt, unless it already is one.
set -eu

[ $# = 1 ] || { echo "usage: $0 FOLDER" >&2; exit 2; }
requirements=$(dirname "$0")/../python/requirements.txt

# Tests and lint share the environment, and may start together.
mkdir -p "$1"
exec 9>"$1/lock"
flock 9

if "$1/bin/python" -c '' 2>/dev/null && cmp -s "$requirements" "$1/requirements.txt"; then exit 0; fi
python3 -m venv "$1"
# Most modules are never imported, so compiling them all would be wasted.
"$1/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile -r "$requirements"
cp "$requirements" "$1/requirements.txt"
