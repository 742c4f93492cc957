#!/usr/bin/env bash
# usage: bench/applications.sh
# Records and replays healthy applications on Open MPI. Then plants a wrong value in each of several
# programs, and times `watch --shrink`. It needs mpirepro and jq on PATH, and Debian's packages
# lammps, hpcc, quantum-espresso, quantum-espresso-data and python3-mpi4py.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export LC_ALL=C OMP_NUM_THREADS=1
mpicc.openmpi -shared -fPIC -o spoil.so "$root/tests/faults/spoil.c" -ldl
mpicc.openmpi -O2 -o late "$root/tests/pursuit/late.c"
sed 's/^1000\( *Ns\)/300\1/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
lammps=(lmp -in "$root/bench/lammps.in" -log none)
espresso=(pw.x -in "$root/bench/espresso.in")

# usage: watch RANKS OPTION... -- COMMAND...
# Writes result.json, and sets `seconds`.
watch() {
  local start=$EPOCHREALTIME
  rm -rf run
  mpirepro watch --mpi openmpi --out run --json --ranks "$@" </dev/null >result.json 2>output ||
    [ $? = 1 ] || { tail -n 20 output >&2 && exit 1; }
  seconds=$(awk "BEGIN { printf \"%.1f\", $EPOCHREALTIME - $start }")
}

# usage: record NAME COMMAND...
record() {
  watch 4 --record -- "${@:2}"
  echo "| $1 | $(jq -r 'def percent: "\(. * 1000 | floor / 10)%";
    "\(.share_checked | percent) | \(.share_kept | percent) | \(.replay.outcome)"' result.json) | $seconds |"
}

# usage: pursue NAME RANKS 'CALL=... LEAST=...' COMMAND...
pursue() {
  local settings=() setting
  for setting in $3; do settings+=(--env "SPOIL_$setting"); done
  watch "$2" --shrink --preload spoil.so "${settings[@]}" -- "${@:4}"
  echo "| $1 | $2 | $(jq -r '.rungs[-1].extent' result.json) |" \
    "$(awk '$1 == "ranks" { print $2 }' run/finding/case.mpir) | $(wc -l <run/finding/repro.c) | $seconds |"
}

printf '%s\n' '| On 4 ranks | Calls checked | Calls kept | Replay | Seconds |' '| --- | --- | --- | --- | --- |'
record LAMMPS "${lammps[@]}"
record HPCC hpcc
record 'Quantum ESPRESSO' "${espresso[@]}"

printf '%s\n' '' '| A wrong value in | Ranks | Came along in | Shrunk to | Lines of C | Seconds |' \
  '| --- | --- | --- | --- | --- | --- |'
pursue 'A message of LAMMPS' 8 'CALL=Wait LEAST=4000' "${lammps[@]}"
pursue 'A reduction of Quantum ESPRESSO' 2 'CALL=Allreduce LEAST=4096' "${espresso[@]}"
pursue 'A Get of mpi4py' 4 CALL=Get /usr/bin/python3 "$root/bench/fetch.py"
pursue 'The first sum of a million' 2 'CALL=Allreduce LEAST=512' ./late 1000000 1
pursue 'The last sum of a million' 2 'CALL=Allreduce LEAST=512' ./late 1000000 1000000
pursue 'The millionth sum, whatever it holds' 2 'CALL=Allreduce AT=1000000' ./late 1000000 0
watch 2 -- ./late 1000000 0
printf '\nWatching the million sums takes %s s.\n' "$seconds"
