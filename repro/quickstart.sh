#!/usr/bin/env bash
# Installs what is missing, builds mpirepro, and shrinks a planted 150-rank corruption.
# It needs about 1 GB of memory. Everything that it writes goes under build/ and build-deps/.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=ci/huge-pages.sh
. ci/huge-pages.sh
show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

settings=$(ci/install-deps.sh build)
eval "$settings"
cmake -S . -B build
"${with_huge_pages[@]}" cmake --build build --parallel "$(nproc)"
export PATH="$PWD/build/bin:$PATH"
rm -rf build/quickstart
mkdir build/quickstart
mpicc.mpich -shared -fPIC -gdwarf-4 -o build/quickstart/faults.so tests/faults/faults.c
cd build/quickstart

printf '\nThe fault is planted, not real: a preload makes MPI_Allgather overrun a buffer in the\n'
printf "library's own heap, where no canary can see it. The heap probe can.\n"
show mpirepro new hub-spoke --ranks 150 -o big.mpir
show mpirepro shrink big.mpir --out finding --mpi mpich --heap-probe \
  --preload faults.so --env PLANTED_FAULT=heap-overrun
show cat finding/repro.c
printf '\nThe finding is in build/quickstart/finding, and the command is build/bin/mpirepro.\n'
