#!/bin/sh
# Compiles repro.c and runs it on 2 ranks. MPICC and MPIEXEC choose another MPI.
# Exits 0 if the program passes, and 77 if it could not be run.
set -u
cannot() {
  echo "run.sh: $1" >&2
  exit 77
}
work=$(mktemp -d) || cannot 'no temporary folder'
trap 'cat "$work"/stderr.* >&2 2>/dev/null; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

set -- -o "$work/repro" "$(dirname "$0")/repro.c"
if [ -n "${MPICC:-}" ]; then set -- "$MPICC" "$@"; else set -- mpicc "$@"; fi
"$@" || cannot 'repro.c does not compile'

# From the library's files of settings, where it was found.
[ -n "${OMPI_MCA_btl+set}" ] || export OMPI_MCA_btl='^uct,openib,ofi'
[ -n "${OMPI_MCA_btl_base_warn_component_unused+set}" ] || export OMPI_MCA_btl_base_warn_component_unused=0
[ -n "${OMPI_MCA_mtl+set}" ] || export OMPI_MCA_mtl='^ofi'
[ -n "${OMPI_MCA_osc+set}" ] || export OMPI_MCA_osc='^ucx,pt2pt'
[ -n "${OMPI_MCA_pml+set}" ] || export OMPI_MCA_pml='^ucx'
export MPIEXEC_TIMEOUT="${MPIEXEC_TIMEOUT:-11}"
export MV2_ENABLE_AFFINITY="${MV2_ENABLE_AFFINITY:-0}"
export OMPI_ALLOW_RUN_AS_ROOT="${OMPI_ALLOW_RUN_AS_ROOT:-1}"
export OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="${OMPI_ALLOW_RUN_AS_ROOT_CONFIRM:-1}"
export OMPI_MCA_odls_base_sigkill_timeout="${OMPI_MCA_odls_base_sigkill_timeout:-0}"
export OMPI_MCA_rmaps_base_oversubscribe="${OMPI_MCA_rmaps_base_oversubscribe:-1}"
export PRTE_MCA_rmaps_default_mapping_policy="${PRTE_MCA_rmaps_default_mapping_policy:-:oversubscribe}"
export TMPDIR="$work"
export OMPI_MCA_osc_rdma_backing_directory="${OMPI_MCA_osc_rdma_backing_directory:-$work}"
export OMPI_MCA_osc_sm_backing_directory="${OMPI_MCA_osc_sm_backing_directory:-$work}"
if [ -n "${MPIEXEC:-}" ]; then
  # shellcheck disable=SC2086 # it may hold options
  set -- $MPIEXEC -n 2
else
  set -- mpiexec -n 2
fi
command -v "$1" >/dev/null || cannot "$1 is missing"
# Open MPI's launcher can hang after a rank has failed, and then ignores its own time limit.
with_last_limit() {
  timeout --foreground --preserve-status -s KILL $((MPIEXEC_TIMEOUT + 5)) "$@"
  ending=$?
  return $((ending == 137 ? 1 : ending))
}
case ${MPIEXEC:+other}$MPIEXEC_TIMEOUT in
  *[!0-9]* | 0*) ;;
  *) ! timeout --foreground --preserve-status 10 true 2>/dev/null || set -- with_last_limit "$@" ;;
esac
# A launcher can lose the last words of a rank that aborts, so stderr goes through files.
# shellcheck disable=SC2016 # each rank expands it
set -- "$@" sh -c 'file=$(mktemp "$0/stderr.XXXXXX" 2>/dev/null) && exec 2>>"$file"; exec "$@"' "$work"
"$@" "$work/repro"
