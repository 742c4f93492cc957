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

# The tests spend much of their time waiting, so the other checks run in that time, and in no other.
stage 'tests; meanwhile lint, and a build with clang under ASan and UBSan'
checks=build-ci/checks.log
gently=(chrt --idle 0)
"${gently[@]}" true 2>/dev/null || gently=(nice -n 19)
"${gently[@]}" sh -ec 'ci/lint.sh build-ci; cmake --preset sanitize; cmake --build --preset sanitize' >"$checks" 2>&1 &
status=0
ctest --preset ci || status=$?
stage 'lint, and the build with clang'
wait $! || status=$?
cat "$checks"
[ "$status" = 0 ] || exit "$status"
stage 'tests under ASan and UBSan'
ctest --preset sanitize
stage 'done'
