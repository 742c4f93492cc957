#!/usr/bin/env bash
# usage: bench/startup.sh openmpi|mpich [ROUNDS]
# Times the first use of an MPI, and then `run` against a bare mpiexec of the same calls, in turn.
# mpirepro must be on PATH.
set -euo pipefail
mpi=$1 rounds=${2:-31}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export MPIREPRO_CACHE=$work/cache OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
printf 'mpir 1\nranks 2\nallreduce world\n' >case.mpir
mpirepro emit case.mpir -o bare.c
"mpicc.$mpi" -o bare bare.c

milliseconds() {
  local start=${EPOCHREALTIME/[.,]/}
  "$@" </dev/null >/dev/null 2>&1 || { echo "failed: $*" >&2 && exit 1; }
  echo $(((${EPOCHREALTIME/[.,]/} - start) / 1000))
}
median() { sort -n "$1" | sed -n "$(((rounds + 1) / 2))p"; }

first_run=$(milliseconds mpirepro run case.mpir --mpi "$mpi")
first_watch=$(milliseconds mpirepro watch --ranks 2 --out run --mpi "$mpi" -- ./bare)
for _ in $(seq "$rounds"); do
  milliseconds "mpiexec.$mpi" -n 2 ./bare >>bare.ms
  milliseconds mpirepro run case.mpir --mpi "$mpi" >>run.ms
done
echo "first run $first_run ms, first watch $first_watch ms; then mpiexec $(median bare.ms) ms and run $(median run.ms) ms"
