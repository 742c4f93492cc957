#!/usr/bin/env bash
# usage: tests/support/slurm-local.sh STATE salloc -N3 -n12 bench/parallel.sh openmpi|mpich [DELAY_MS]
# Shrinks one planted fault with 1 and with 4 launches at once, each of which mostly waits, and
# prints the ratio of the times. It also works outside Slurm. mpirepro must be on PATH.
set -euo pipefail
mpi=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"mpicc.$mpi" -shared -fPIC -o "$work/faults.so" "$(dirname "$0")/../tests/faults/faults.c"
mpirepro new hub-spoke --ranks 18 --set iterations=2 -o "$work/big.mpir"
for jobs in 1 4; do
  # The delay is in the environment, so that the shrinker cannot drop it.
  PLANTED_DELAY_MS=${2:-1500} VALGRIND_OPTS=--skip mpirepro shrink "$work/big.mpir" --mpi "$mpi" --jobs "$jobs" \
    --preload "$work/faults.so" --env PLANTED_FAULT=wide-lor --env OMPI_MCA_osc=sm,pt2pt --out "$work/$jobs" >/dev/null 2>&1
done
cmp "$work"/{1,4}/case.mpir
jq -rs '"the same case in \(.[0].elapsed | round) s and \(.[1].elapsed | round) s: \(.[0].elapsed / .[1].elapsed * 10 | round / 10) times sooner"' \
  "$work"/{1,4}/status.json
