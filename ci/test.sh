#!/usr/bin/env bash
# Installs what is missing, then builds, lints and tests. CI runs just this.
set -euo pipefail
cd "$(dirname "$0")/.."
stage() { printf '\n== %s (%d s)\n' "$1" "$SECONDS"; }
CMAKE_BUILD_PARALLEL_LEVEL=$(nproc)
export CMAKE_BUILD_PARALLEL_LEVEL
# shellcheck source=ci/huge-pages.sh
. ci/huge-pages.sh

stage 'dependencies'
settings=$(ci/install-deps.sh test)
eval "$settings"
stage 'build with gcc; meanwhile, and during the tests, the checks that start no MPI job'
cmake --preset ci
# The tests spend much of their time waiting, so the other checks run in that time, and in no other.
checks=build-ci/checks.log
"${with_huge_pages[@]}" setsid ci/idle-checks.sh >"$checks" 2>&1 &
checker=$!
trap 'kill -- "-$checker" 2>/dev/null' EXIT
"${with_huge_pages[@]}" cmake --build --preset ci

stage 'tests'
status=0
ctest --preset ci || status=$?
stage 'the rest of the lint, and of the build and tests with clang under ASan and UBSan'
wait "$checker" || status=$?
trap - EXIT
cat "$checks"
[ "$status" = 0 ] || exit "$status"
stage 'done'
