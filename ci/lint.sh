#!/usr/bin/env bash
# usage: ci/lint.sh BUILD_FOLDER
# Checks format, clang-tidy and shellcheck. The build folder must be configured with the tests.
set -euo pipefail
cd "$(dirname "$0")/.."

# Kept reproducers stay as mpirepro wrote them.
mapfile -t sources < <(find fuzz lib repro tests \( -name '*.cpp' -o -name '*.h' -o -name '*.c' \) ! -name repro.c)
clang-format --dry-run --Werror "${sources[@]}"
mapfile -t scripts < <(find .ci/run bench ci lib repro tests -name '*.sh' -o -name '*.sbatch' -o -name run)
shellcheck "${scripts[@]}"

# The build's units are whole rooms, so each heavy header is parsed once a room.
jq -r '.[].file' "$1/compile_commands.json" | sort -ru |
  xargs -d '\n' -P "$(nproc)" -n 1 clang-tidy --quiet --config-file=.clang-tidy -p "$1" \
    --extra-arg=-Wno-unknown-warning-option 2> >(grep -v 'warnings\? generated' >&2)
read -ra mpi_headers < <(mpicc.mpich -show | grep -o -- '-I[^ ]*' | sed 's/^-I/-isystem/' | xargs)
clang-tidy --quiet lib/worker/*.c lib/finding/suite/probe.c tests/faults/*.c tests/support/*.c \
  -- -std=c99 -Wall -Wextra -Ilib/worker "${mpi_headers[@]}" 2> >(grep -v 'warnings\? generated' >&2)
