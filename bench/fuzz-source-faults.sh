#!/usr/bin/env bash
# usage: bench/fuzz-source-faults.sh MPICH_TARBALL FOLDER
# Plants five bad loads and stores in a copy of MPICH 4.0.2's source, builds that with ASan, and
# fuzzes it for five minutes with coverage and five without. Prints a Markdown table of when a finding
# named each planted line. It works in FOLDER. mpirepro must be on PATH.
set -euo pipefail
tarball=$(realpath "$1") bench=$(realpath "$(dirname "$0")")
mkdir -p "$2/source"
cd "$2"
tar -C source --strip-components=1 -xf "$tarball"

# usage: plant FILE FUNCTION CONDITION DECLARATION ACCESS
# The fault goes on the line of the function's opening brace. `past` hides the index from the compiler.
places=()
plant() {
  local file=source/src/$1 line
  line=$(awk -v start="int $2(" 'index($0, start) == 1 { seen = 1 } seen && $0 == "{" { print NR; exit }' "$file")
  [ -n "$line" ] || { echo "$file has no function $2" >&2 && exit 2; }
  sed -i "${line}c { if ($3) { volatile int past = 8; $4; $5; }" "$file"
  places+=("$2 ${file##*/}:$line")
}
stack='volatile char planted[8]'
global='static volatile char planted[8]'
heap='volatile char* planted = MPL_malloc(8, MPL_MEM_OTHER)'
store='planted[past] = 1'
load='past = planted[past]'
plant mpi/coll/mpir_coll.c MPIR_Bcast 'count == 777' "$stack" "$store"
plant mpi/coll/mpir_coll.c MPIR_Exscan 'count == 3001' "$global" "$store"
plant mpid/ch3/src/ch3u_rma_ops.c MPID_Accumulate 'op == MPI_BXOR && origin_count > 16' "$heap" "$load"
plant mpi/coll/mpir_coll.c MPIR_Gather 'sendbuf == MPI_IN_PLACE && root > 0' "$heap" "$store"
plant mpi/coll/mpir_coll.c MPIR_Alltoall 'comm_ptr->local_size == 3 && recvcount > 1000' "$global" "$load"

mpirepro build-mpi source --prefix mpich >&2
fuzz() { mpirepro fuzz --mpi ./mpich --seed 1 --time 300 --out "$@" >"$1.summary" 2>"$1.log" || [ $? = 1 ]; }
fuzz guided
fuzz blind --no-coverage

# usage: first_found FOLDER FILE:LINE
first_found() {
  "$bench/found-at.sh" "$1" "$1.log" ".location // \"\" | endswith(\"$2\")" | head -n 1 | grep . ||
    echo 'not found'
}
echo '| planted in | with coverage | without |'
echo '| --- | --- | --- |'
for entry in "${places[@]}"; do
  read -r function place <<<"$entry"
  echo "| $function | $(first_found guided "$place") | $(first_found blind "$place") |"
done
