#!/usr/bin/env bash
# Installs what is missing, then builds, lints and tests. CI runs just this.
set -euo pipefail
cd "$(dirname "$0")/.."
stage() { printf '\n== %s (%d s)\n' "$1" "$SECONDS"; }
CMAKE_BUILD_PARALLEL_LEVEL=$(nproc)
export CMAKE_BUILD_PARALLEL_LEVEL

stage 'dependencies'
ci/install-deps.sh test
stage 'build with gcc'
cmake --preset ci
cmake --build --preset ci
stage 'build with clang, under ASan and UBSan'
cmake --preset sanitize
cmake --build --preset sanitize
stage 'lint, and tests under ASan and UBSan'
ctest --preset sanitize >build-sanitize/tests.log 2>&1 &
status=0
ci/lint.sh build-ci || status=$?
wait $! || status=$?
cat build-sanitize/tests.log
[ "$status" = 0 ] || exit "$status"
stage 'tests'
ctest --preset ci
