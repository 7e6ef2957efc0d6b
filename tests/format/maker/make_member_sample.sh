#!/bin/sh
# Usage: make_member_sample.sh PERDURE ARCHIVE
# A member that was killed with a trimmed log, whose last entries its heap lacks.
set -eu
scratch=$(mktemp -d)
address=127.64.0.1:19000
"$1" cluster member "$scratch/member-1" --service map --raft $address --peers $address \
  --options log_size=16KiB,epoch=manual,max_size=64MiB &
member=$!
trap 'kill -9 $member 2>/dev/null || true; rm -rf "$scratch"' EXIT
for number in $(seq 45); do "$1" cluster put "key $number" "value $number" --peers $address; done
kill -9 $member
wait $member || true
tar --create --xz --sparse --owner 0 --group 0 --file "$2" --directory "$scratch" member-1
