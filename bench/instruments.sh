#!/usr/bin/env bash
# usage: bench/instruments.sh [--mpi MPI] [--benchmark_filter=REGEX] [--benchmark_out=FILE.json] [--help]
# Builds the benchmarks in build/, and runs them. Names are INSTRUMENT/OPERATION/SIZE/ranks:N.
set -euo pipefail
root=$(dirname "$0")/..
settings=$("$root/ci/install-deps.sh" bench)
eval "$settings"
cmake -S "$root" -B "$root/build" -DMPIREPRO_BENCH=ON >&2
cmake --build "$root/build" --target mpirepro-bench --parallel "$(nproc)" >&2
exec "$root/build/bin/mpirepro-bench" "$@"
