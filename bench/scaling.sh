#!/usr/bin/env bash
# usage: bench/scaling.sh
# Time and memory of parsing, validating, emitting and reporting, at a large size and at ten times
# that, and of refusing what is past a limit. Prints a Markdown table. It needs 2 GB under TMPDIR,
# GNU time, and on PATH the bin folder of a build with the benchmarks.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# usage: measure STATUS ARGUMENTS...
measure() {
  local status=0
  command time -q -o measured -f '%e %M' mpirepro "${@:2}" >/dev/null 2>errors || status=$?
  [ "$status" = "$1" ] || { echo "mpirepro ${*:2} ended with $status: $(cat errors)" >&2 && exit 1; }
  awk '{printf "%.2f s, %.0f MB", $1, $2 / 1024}' measured
}
row() {
  local small large
  small=$("$2" 1) && large=$("$2" 10)
  echo "| $1 | $small | $large |"
}
case_of() { awk -v ranks="$1" -v steps="$2" -v step="$3" 'BEGIN { print "mpir 1\nranks " ranks; while (steps--) printf step "\n", steps % 50 + 1 }' >case.mpir; }

many_steps() { case_of 150 $((2000 * $1)) 'allreduce world op=sum count=%d' && measure 0 emit case.mpir; }
last_step_illegal() { case_of 150 $((9000 * $1)) 'allreduce world op=sum count=%d' && echo 'bcast nowhere' >>case.mpir && measure 2 emit case.mpir; }
many_ranks() { mpirepro new hub-spoke --ranks $((100000 * $1)) -o case.mpir && measure 0 emit case.mpir; }
# usage: copies_of SAMPLE STATUS HUNDREDS_OF_MB
copies_of() {
  local sample=$root/tests/lorlog/$1
  awk -v copies=$((100000000 * $3 / $(wc -c <"$sample"))) '{ text = text $0 "\n" } END { while (copies--) printf "%s", text }' "$sample" >job.log
  measure "$2" report job.log --html page.html
  rm job.log
}
log() { copies_of logs/clean.log 0 "$1"; }
python_log() { copies_of pieces/openmpi4-tag-python.log 1 "$1"; }
piecewise_log() { copies_of pieces/mpich-c.log 1 "$1"; }
slurm_log() { copies_of pieces/srun-c.log 1 "$1"; }
trace() { rm -rf run && mpirepro-pretend run 512 $((391 * $1)) && measure 0 report run --html page.html; }

echo '| input | at that size | at ten times that |'
echo '| --- | --- | --- |'
row 'Emit a case of 2,000 steps' many_steps
row 'Parse and validate 9,000 steps' last_step_illegal
row 'Emit hub-spoke on 100,000 ranks' many_ranks
row 'Report a log of 100 MB, with a page' log
row 'The same from an unbuffered Python under Open MPI, tagged' python_log
row 'The same in tagged pieces of 1 to 24 bytes under MPICH' piecewise_log
row 'The same from srun -l -u' slurm_log
row 'Report 512 traces of 600,000 calls in all, with a page' trace
case_of 150 100001 barrier\ world
echo "| Refuse 100,001 steps | $(measure 2 emit case.mpir) | |"
echo "| Refuse an endless file | $(measure 2 emit /dev/zero) | |"
case_of 1000000 201 barrier\ world
echo "| Refuse 201 steps on 1,000,000 ranks | $(measure 2 emit case.mpir) | |"
