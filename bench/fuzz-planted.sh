#!/usr/bin/env bash
# usage: bench/fuzz-planted.sh openmpi|mpich [FAULT...]
# Fuzzes at 1 to 8 ranks from an empty corpus under each planted fault, until a finding needs the
# fault or two minutes have passed, and prints a Markdown table. mpirepro must be on PATH.
set -euo pipefail
mpi=$1
faults=$(dirname "$0")/../tests/faults
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"mpicc.$mpi" -shared -fPIC -g -o "$work/faults.so" "$faults/faults.c"

planted_finding() {
  cat "$1"/findings/*/finding.json 2>/dev/null |
    jq -r 'select(.instruments["repro.c without the preloads"] == "pass") | "\(.ranks) | \(.signature)"' | head -n 1
}

echo '| fault | seconds | ranks | finding |'
echo '| --- | --- | --- | --- |'
tail -n +2 "$faults/faults.tsv" | while IFS=$'\t' read -r fault _; do
  [[ $# -le 1 || " ${*:2} " == *" $fault "* ]] || continue
  SECONDS=0
  mpirepro fuzz --mpi "$mpi" --ranks 1-8 --time 120 --seed "${SEED:-1}" --out "$work/$fault" \
    --preload "$work/faults.so" --env "PLANTED_FAULT=$fault" >/dev/null 2>"${LOG:-/dev/null}" &
  while kill -0 $! 2>/dev/null && [ -z "$(planted_finding "$work/$fault")" ]; do sleep 0.5; done
  found=$(planted_finding "$work/$fault") || true
  echo "| $fault | $SECONDS | ${found:-| not found} |"
  kill $! 2>/dev/null || true
  wait $! || true
done
