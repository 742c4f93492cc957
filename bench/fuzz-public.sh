#!/usr/bin/env bash
# usage: bench/fuzz-public.sh PROGRAM MPI FOLDER [FUZZ OPTION...]
# Fuzzes from an empty corpus into FOLDER, until a finding has the tags that public-bugs.tsv gives for
# the bug of that program of tests/programs, or ten minutes have passed. MPI must be the version
# that it names. Prints a row of a Markdown table. mpirepro must be on PATH.
set -euo pipefail
program=$1 mpi=$2 out=$3
IFS=$'\t' read -r _ version ranks tags < <(grep "^$program"$'\t' "$(dirname "$0")/public-bugs.tsv")
matching_finding() {
  cat "$out"/findings/*/finding.json "$out"/findings/*/special-cases/*/finding.json 2>/dev/null |
    jq -r --arg tags "$tags" 'select(($tags | split(",")) - .trigger == []) | .signature' | head -n 1
}

mkdir "$out"
mpirepro fuzz --mpi "$mpi" --ranks "$ranks" --time 600 --out "$out" "${@:4}" >"$out/summary" 2>"$out/log" &
while kill -0 $! 2>/dev/null && [ -z "$(matching_finding)" ]; do sleep 2; done
found=$(matching_finding) || true
echo "| \`$program\` | $version | $ranks | $SECONDS | ${found:-not found} |"
kill $! 2>/dev/null || true
wait $! || true
