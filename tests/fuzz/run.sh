#!/bin/sh
# Usage: run.sh FUZZER RUNS [LIBFUZZER_FLAG...]
# Runs a fuzzer with a fixed seed: RUNS times, or a hundred times as often with PERDURE_TEST_LONG=1.
# A failing input is saved in the current folder. Pass that file to the fuzzer to repeat the failure.
set -eu

fuzzer=$1
runs=$2
shift 2
if [ "${PERDURE_TEST_LONG:-}" = 1 ]; then runs=$((100 * runs)); fi
# Each run rewrites files and syncs them, and none needs a real disk.
if [ -d /dev/shm ] && [ -w /dev/shm ]; then export TMPDIR=/dev/shm; fi
exec "$fuzzer" -seed=1 -runs="$runs" -len_control=0 -timeout=60 -print_funcs=0 "$@"
