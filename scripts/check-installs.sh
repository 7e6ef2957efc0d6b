#!/usr/bin/env bash
# Usage: scripts/check-installs.sh [WAY...]
#
# Installs Perdure into a scratch folder in each WAY, by default in all: deb, make, fetch, wheel and git. With
# each it runs the main job there: write to a heap, sync, be killed, reopen, and find the data.
# The first two build in BUILD, as make does. The others build a copy of the working tree, and pip needs PyPI.
# With CMAKE_CXX_COMPILER_LAUNCHER=ccache they share their objects with each other and with later runs.
set -euo pipefail
shopt -s inherit_errexit

all_ways=(deb make fetch wheel git)
checkout=$(cd -P "$(dirname "$0")/.." && pwd)
build=$(cd "$checkout" && realpath -m "${BUILD:-build}")

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

expect_equal() { [ "$2" = "$3" ] || fail "$1 is '$2', and should be '$3'"; }
expect_match() { [[ $2 =~ $3 ]] || fail "$1 is '$2', and should match '$3'"; }

# The arguments are the program.
run_main_job() {
  local status=0
  # The subshell keeps bash from reporting the kill.
  ("$@" write job.heap || exit) 2>writer.log || status=$?
  [ "$status" = 137 ] || fail "the writer ended with $status, and not by SIGKILL: $(cat writer.log)"
  expect_equal "what the reader found" "$("$@" read job.heap)" "synced 500500"
}

# The arguments go to CMake.
build_main_job() {
  cmake -S "$scratch/main_job" -B job --log-level=WARNING "$@"
  cmake --build job
  expect_match "the library in use" "$(ldd job/main_job)" "libperdure\.so\.0 => $PWD/"
}

check_tree() {
  local prefix=$1
  build_main_job -DCMAKE_PREFIX_PATH="$prefix"
  run_main_job job/main_job
  expect_equal "what perdure get found" "$("$prefix/bin/perdure" get job.heap key)" synced
  expect_equal "the version" "$("$prefix/bin/perdure" --version)" "perdure $version"
  compgen -G "$prefix/share/man/man1/perdure.1*" >/dev/null || fail "there is no man page"
}

# The arguments go to pip.
check_python_package() {
  python3 -m venv env
  env/bin/pip install --no-compile "$@"
  run_main_job env/bin/python "$scratch/main_job/main_job.py"
  expect_equal "the version" "$(env/bin/python -c 'import perdure; print(perdure.__version__)')" "$version"
  expect_equal "the stored array" \
    "$(env/bin/python -c 'import perdure; s = perdure.Store("s"); print(s.get("a", s.put("a", [1, 2])))')" "[1 2]"
  for name in perdure/py.typed perdure/_native.pyi "perdure-$version.dist-info"; do
    compgen -G "env/lib/*/site-packages/$name" >/dev/null || fail "the package lacks $name"
  done
}

# A repository of the working tree, so that changes are checked before they are committed.
local_git_url() {
  local git=(git -C "$checkout" --git-dir="$scratch/perdure.git")
  if [ ! -d "$scratch/perdure.git" ]; then
    git init --quiet --bare --initial-branch=main "$scratch/perdure.git"
    "${git[@]}" --work-tree=. add --all
    "${git[@]}" --work-tree=. -c user.name=check -c user.email= -c commit.gpgSign=false \
      commit --quiet --no-verify --message="The working tree"
  fi
  echo "file://$scratch/perdure.git"
}

check_deb() {
  make -C "$checkout" deb BUILD="$build" DEB_DIR="$PWD"
  local package=(perdure_"$version"_*.deb) depends recommends
  dpkg-deb --raw-extract "${package[0]}" root
  check_tree "$PWD/root/usr"

  depends=$(dpkg-deb --field "${package[0]}" Depends)
  recommends=$(dpkg-deb --field "${package[0]}" Recommends)
  for name in libc6 'libstdc\+\+6' libuv1 libraft libsodium libzstd; do
    expect_match Depends "$depends" "$name"
  done
  [[ ! $depends =~ llvm|clang|valgrind|perdure ]] || fail "Depends has too much: $depends"
  expect_equal "the trigger" "$(cat root/DEBIAN/triggers)" "activate-noawait ldconfig"
  expect_match "the copyright file" "$(cat root/usr/share/doc/perdure/copyright)" 'Chart\.js.*GPL-2\+.*Permission'
  # The tools must find their parts, and survive being stripped.
  if [ -e root/usr/bin/perdure-tracer ]; then
    expect_match Recommends "$recommends" valgrind
    root/usr/bin/perdure trace -o true.trace -- /bin/true
    root/usr/bin/perdure trace report true.trace
  fi
  if [ -e root/usr/bin/perdure-cc ]; then
    expect_match Recommends "$recommends" clang-
    mkdir compiled && cd compiled
    ../root/usr/bin/perdure-c++ -std=c++20 "$scratch/main_job/main_job.cpp" -o main_job
    run_main_job ./main_job
  fi
}

check_make() {
  # The manifest of a real installation is the user's means to undo it.
  local manifest=$build/install_manifest.txt
  if [ -e "$manifest" ]; then cp "$manifest" manifest; fi
  make -C "$checkout" install BUILD="$build" PREFIX="$PWD/prefix" DESTDIR=
  if [ -e manifest ]; then mv -f manifest "$manifest"; else rm "$manifest"; fi
  check_tree "$PWD/prefix"
}

# ccache takes two copies of the sources for the same if it sees the same relative paths.
share_objects() { export CCACHE_BASEDIR=$scratch CCACHE_NOHASHDIR=1 SKBUILD_BUILD_DIR=build TMPDIR=$PWD; }

check_fetch() {
  local url
  url=$(local_git_url)
  share_objects
  build_main_job -DFETCH_FROM="$url" -DPERDURE_JOIN_UNITS=ON
  run_main_job job/main_job
  expect_equal "what was built" "$(find job/_deps/perdure-build -maxdepth 1 -type f -executable -printf '%f ')" \
    "libperdure.so.$version "
}

check_wheel() {
  local url
  url=$(local_git_url)
  share_objects
  git clone --quiet "$url" source
  python3 -m venv builder
  builder/bin/pip wheel --no-deps ./source
  rm -rf source builder
  check_python_package perdure-"$version"-*.whl
}

check_git() {
  local url
  url=$(local_git_url)
  share_objects
  check_python_package "git+$url"
}

[ $# -gt 0 ] || set -- "${all_ways[@]}"
for way; do
  if [[ " ${all_ways[*]} " != *" $way "* || $way = *" "* ]]; then
    echo "${0##*/}: there is no way '$way'. The ways are: ${all_ways[*]}" >&2
    exit 2
  fi
done

version=$(sed -n 's/^project(perdure VERSION \([0-9.]*\).*/\1/p' "$checkout/CMakeLists.txt")
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
cp -r "$checkout/tests/install/main_job" "$scratch"
unset PYTHONPATH LD_LIBRARY_PATH
export CMAKE_GENERATOR=Ninja CMAKE_BUILD_PARALLEL_LEVEL=${JOBS:-$(nproc)} PIP_DISABLE_PIP_VERSION_CHECK=1

status=0
for way; do
  folder=$(mktemp -d "$scratch/$way.XXX")
  # As the condition of an `if`, the subshell would go on after a failure.
  set +e
  (
    set -e
    cd "$folder"
    "check_$way"
  ) >"$scratch/log" 2>&1
  way_status=$?
  set -e
  if [ "$way_status" = 0 ]; then
    echo "$way: passed"
  else
    cat "$scratch/log" >&2
    echo "$way: FAILED"
    status=1
  fi
done
exit "$status"
