#!/usr/bin/env bash
# usage: ci/lint.sh BUILD_FOLDER
# Checks format, clang-tidy, shellcheck and mypy. The build folder must be configured with the tests.
set -euo pipefail
cd "$(dirname "$0")/.."

# Kept reproducers stay as mpirepro wrote them.
mapfile -t sources < <(find bench examples fuzz lib repro tests \( -name '*.cpp' -o -name '*.h' -o -name '*.c' \) ! -name repro.c)
clang-format --dry-run --Werror "${sources[@]}"
mapfile -t scripts < <(find .ci/run bench ci lib repro tests -name '*.sh' -o -name '*.sbatch' -o -name run)
shellcheck "${scripts[@]}"
mypy --strict --cache-dir=/dev/null examples

# The build's units are whole rooms, so each heavy header is parsed once a room.
jq -r '.[].file' "$1/compile_commands.json" | sort -ru |
  xargs -d '\n' -P "$(nproc)" -n 1 clang-tidy --quiet --config-file=.clang-tidy -p "$1" \
    --extra-arg=-Wno-unknown-warning-option 2> >(grep -v 'warnings\? generated' >&2)
read -ra mpi_headers < <(mpicc.mpich -show | grep -o -- '-I[^ ]*' | sed 's/^-I/-isystem/' | xargs)
tidy() { clang-tidy --quiet "$@" -Wall -Wextra -Ilib 2> >(grep -v 'warnings\? generated' >&2); }
tidy examples/workload/*.cpp -- -std=c++20
tidy lib/worker/*.c lib/finding/suite/probe.c tests/{faults,support,watch}/*.c examples/*.c bench/ranks/*.c \
  -- -std=c99 -Ilib/worker "${mpi_headers[@]}"
# Each MPI names its functions' parameters in its own way.
tidy lib/watch/wrappers/*.c bench/ranks/stopwatch.c tests/watch/collectives.c \
  --checks=-readability-inconsistent-declaration-parameter-name \
  -- -std=c99 -D_GNU_SOURCE -DPROGRAM -DSPOIL "${mpi_headers[@]}"
