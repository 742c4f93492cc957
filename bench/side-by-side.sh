#!/usr/bin/env bash
# usage: bench/side-by-side.sh openmpi|mpich [CAP_SECONDS]
# Gives examples/hub_spoke.c, on 15 ranks under the planted fault wide-lor, to mpirepro and to C-Vise,
# and prints a Markdown table. Both must be on PATH. KEEP=FOLDER keeps what they made.
set -euo pipefail
mpi=$1 cap=${2:-1200} ranks=15
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
# A program that C-Vise has broken can leave files in /dev/shm, so note.so lists those that it makes.
# A name may have passed to another job, so the inode must match.
touch "$work/made"
clean_up() {
  while read -r inode name; do
    [ ! -e "/dev/shm/$name" ] || find "/dev/shm/$name" -inum "$inode" -delete
  done <"$work/made"
  [ -z "${KEEP:-}" ] || cp -r "$work" "$KEEP"
  rm -rf "$work"
}
trap clean_up EXIT
cd "$work"
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_osc=sm,pt2pt
"mpicc.$mpi" -shared -fPIC -o faults.so "$root/tests/faults/faults.c"
# C-Vise's launches get the same help against spinning ranks as mpirepro's.
cc -shared -fPIC -O2 -o yield.so "$root/lib/launch/yield.c" -ldl
cc -shared -fPIC -I"$root/lib/launch" -o note.so "$root/lib/finding/suite/check.d/note.c" -ldl
cp "$root/examples/hub_spoke.c" program.c

# Strict C99, and on a sound MPI a run in which watch finds nothing.
legality() {
  "mpicc.$mpi" -std=c99 -pedantic-errors -o legal "$1" 2>/dev/null || { echo 'no: not C99'; return; }
  mpirepro watch --mpi "$mpi" --ranks "$2" --timeout 60 --out "legal$2" --json -- ./legal 2>/dev/null |
    jq -r 'if .outcome == "pass" then "yes" else "no: " + .verdict end' || true
}

SECONDS=0
"mpicc.$mpi" -o program program.c
fault=(--mpi "$mpi" --preload faults.so --env PLANTED_FAULT=wide-lor)
mpirepro watch "${fault[@]}" --ranks "$ranks" --out run --record -- ./program >watch.log 2>&1 || [ $? = 1 ]
mpirepro shrink "${fault[@]}" run/case.mpir --out finding >shrink.log 2>&1
ours=$SECONDS
ours_launches=$(($(jq .launches finding/finding.json) + 1 + $(grep -c 'replaying the case' watch.log)))
ours_ranks=$(jq .ranks finding/finding.json)

cat >interesting.sh <<END
#!/bin/sh
# It shows the failure under the fault, and not without it.
[ "\$(date +%s)" -lt $(($(date +%s) + cap)) ] || exit 1
mpicc.$mpi -w -o program program.c 2>/dev/null || exit 1
launch() {
  echo >>"$work/launches"
  timeout 10 mpiexec.$mpi -n $ranks env LD_PRELOAD="$work/faults.so:$work/yield.so:$work/note.so" \\
    CHECK_MADE="$work/made" PLANTED_FAULT=\$1 ./program </dev/null >out 2>&1
}
launch wide-lor && grep -q 'told to stop' out && launch none && ! grep -q 'told to stop' out
END
chmod +x interesting.sh
SECONDS=0
mkdir tmp
TMPDIR=$work/tmp timeout $((cap + 15)) cvise --n 1 --tidy ./interesting.sh program.c </dev/null >cvise.log 2>&1 || [ $? = 124 ]
theirs=$((SECONDS < cap ? SECONDS : cap))

echo '| | launches | seconds | ranks | lines | legal MPI |'
echo '| --- | --- | --- | --- | --- | --- |'
echo "| The program | | | $ranks | $(wc -l <"$root/examples/hub_spoke.c") | $(legality "$root/examples/hub_spoke.c" "$ranks") |"
echo "| mpirepro | $ours_launches | $ours | $ours_ranks | $(wc -l <finding/repro.c) | $(legality finding/repro.c "$ours_ranks") |"
echo "| C-Vise | $(wc -l <launches) | $theirs | $ranks | $(wc -l <program.c) | $(legality program.c "$ranks") |"
