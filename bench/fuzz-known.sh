#!/usr/bin/env bash
# usage: bench/fuzz-known.sh openmpi|mpich FOLDER [FUZZ OPTION...]
# Fuzzes one of Debian 12's MPIs from an empty corpus into FOLDER, and prints a Markdown table of when
# each bug of known-bugs.tsv was written as a finding, then the job's memory. mpirepro must be on PATH.
set -euo pipefail
mpi=$1 out=$2
mkdir "$out"
mpirepro fuzz --mpi "$mpi" --out "$out" --json "${@:3}" >"$out/result.json" 2>"$out/log" &
memory=()
while sleep 1 && kill -0 $! 2>/dev/null; do
  ((SECONDS / 60 <= ${#memory[@]})) || memory+=($(($(ps -o rss= --ppid $! | sort -n | tail -n 1) / 1024)))
done
wait $! || [ $? = 1 ]

echo '| bug | seconds | findings |'
echo '| --- | --- | --- |'
tail -n +2 "$(dirname "$0")/known-bugs.tsv" | while IFS=$'\t' read -r bug library tags listed; do
  [ "$library" = "$mpi" ] || continue
  # shellcheck disable=SC2016 # the variables are jq's
  times=$("$(dirname "$0")/found-at.sh" "$out" "$out/log" --arg tags "$tags" --arg listed "$listed" '
    ($tags | split(",")) - .trigger == [] and ($listed == "" or any(.also[][]; . == $listed))')
  echo "| $bug | $(head -n 1 <<<"${times:-not found}") | $(grep -c . <<<"$times") |"
done
jq -r '"\n\(.executions) cases, \(.rate | round) a second between failures, \(.findings | length) findings"' "$out/result.json"
echo "Resident MB of the job, each minute: ${memory[*]}"
