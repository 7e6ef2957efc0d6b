#!/usr/bin/env bash
# Usage: scripts/lint.sh format ENV        reformats all code
#        scripts/lint.sh check FOLDER ENV  checks all code, with the compile commands in the build FOLDER
# ENV is what scripts/python-env.sh has made.
set -euo pipefail
cd -P "$(dirname "$0")/.."

clang_format=${CLANG_FORMAT:-clang-format-19}
clang_tidy=${CLANG_TIDY:-clang-tidy-22}

# Prints the project's files that match the regular expression. Hidden folders, build folders and virtual
# environments are left out.
project_files() {
  find . -mindepth 1 -type d \( -name '.*' -o -path ./build -o -path './build-*' \
    -o -exec test -e '{}/CMakeCache.txt' \; -o -exec test -e '{}/pyvenv.cfg' \; \) -prune \
    -o -type f -regextype posix-extended -regex "$1" -printf '%P\n' | sort
}

mapfile -t c_files < <(project_files '.*\.(c|h|cpp|hpp)')
# What tests expect a compiler to refuse goes in a folder called does_not_compile.
mapfile -t units < <(project_files '.*\.(c|cpp)' | grep -v /does_not_compile/)
mapfile -t python_files < <(project_files '.*\.pyi?')
mapfile -t go_files < <(project_files '.*\.go')

# clang-tidy would guess the flags of a file that no target builds, and so hide that it is dead.
check_all_are_built() {
  local unit built status=0
  built=$(printf '"%s"\n' "$@" && grep -h '^#include "/' "$@")
  for unit in "${units[@]}"; do
    if ! grep -qF "\"$PWD/$unit\"" <<<"$built"; then
      echo "$unit: no CMake target builds this file" >&2
      status=1
    fi
  done
  return $status
}

# Prints a file's findings in one piece, so that parallel jobs do not mix theirs.
tidy_one() {
  # The compilers' own warnings are for the builds to judge.
  local output flags=(--quiet --config-file=.clang-tidy -p "$2" --extra-arg=-Wno-error) left_out=()
  if [ "${ANALYZER_STEPS:-0}" = 0 ]; then
    # These two would nearly double the time. The second looks at every class of every library.
    left_out=('-clang-analyzer-*' -bugprone-forward-declaration-namespace)
  else
    # Most functions use up whatever budget they get, so this decides how long lint takes.
    local budget=(-Xclang -analyzer-config -Xclang "max-nodes=$ANALYZER_STEPS")
    flags+=("${budget[@]/#/--extra-arg=}")
  fi
  # libFuzzer's header comes with the compiler, which may be of another version.
  case $3 in *fuzz*) flags+=("--extra-arg=-idirafter$("${CLANGXX:-clang++-19}" -print-resource-dir)/include") ;; esac
  # Each GoogleTest assertion doubles the paths through a test, so the analyzer would spend its whole budget
  # on every one, inside GoogleTest.
  case $3 in "$PWD"/tests/* | */unity_tests_*) left_out+=('-clang-analyzer-*') ;; esac
  flags+=("--checks=$(IFS=, && echo "${left_out[*]}")")
  output=$("$1" "${flags[@]}" "$3" 2>&1) && return
  echo "$output" >&2
  return 1
}

check_python() {
  local tools=$1
  "$tools/bin/ruff" format --check --no-cache "${python_files[@]}"
  "$tools/bin/ruff" check --no-cache "${python_files[@]}"
  mapfile -t typed_files < <(printf '%s\n' "${python_files[@]}" | grep -v '^tests/')
  "$tools/bin/mypy" --cache-dir "$tools/mypy-cache" "${typed_files[@]}"
}

check_go() {
  local differences
  differences=$(gofmt -d "${go_files[@]}") || true
  if [ -n "$differences" ]; then
    printf "%s\nRun 'make format' to fix these.\n" "$differences" >&2
    return 1
  fi
  cmake --build "$1" --target vet_check_history
}

case "${1:-} $#" in
  "format 2")
    "$clang_format" -i "${c_files[@]}"
    "$2/bin/ruff" format --quiet --no-cache "${python_files[@]}"
    gofmt -w "${go_files[@]}"
    ;;
  "check 3")
    echo "clang-format: ${#c_files[@]} files"
    "$clang_format" --dry-run --Werror "${c_files[@]}" || {
      echo "Run 'make format' to fix these." >&2
      exit 1
    }
    # Most of these only include the files of one folder.
    mapfile -t compiled < <(sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' "$2/compile_commands.json" |
      grep -vE '/(cmake_pch\.hxx\.cxx|precompiled/empty\.cpp)$' | sort -u)
    check_all_are_built "${compiled[@]}"
    echo "clang-tidy: ${#units[@]} files, and the headers that they include"
    export -f tidy_one
    printf '%s\0' "${compiled[@]}" |
      xargs -0 -n 1 -P "${JOBS:-$(nproc)}" bash -c 'tidy_one "$@"' tidy "$clang_tidy" "$2"
    check_python "$3"
    check_go "$2"
    ;;
  *)
    echo "usage: $0 format PYTHON_ENV | check BUILD_FOLDER PYTHON_ENV" >&2
    exit 2
    ;;
esac
