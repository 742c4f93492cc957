#!/usr/bin/env bash
# Inside an allocation: the second node's slurmd is stopped midway.
# shellcheck source=tests/slurm/common.sh
. "$(dirname "$0")/common.sh"
# When Slurm itself kills a rank inside MPI_Init, nothing can remove its shared memory.
mount -t tmpfs tmpfs /dev/shm || die 'cannot mount a /dev/shm of its own'
mpirepro shrink big.mpir --out out "$@" &
await 'the shrink is under way' has_launched 2
# Between steps, so that the next one is sure to meet the dead node.
kill -STOP $!
await 'the steps have ended' has_no_steps
kill "$(cat "$(dirname "$SLURM_CONF")/slurmd-node02.pid")"
sleep 0.5
kill -CONT $!
wait $! || die 'the shrink failed'
# Slurm cannot close the steps of a node until that is back.
slurmd -D -N node02 2>/dev/null &
# The helper of a step that was starting at that moment may wait for its slurmd for good.
end_orphaned_helpers() {
  for helper in $(pgrep -x slurmstepd); do
    if readlink "/proc/$helper/fd/"* | grep -qF "$(dirname "$SLURM_CONF")/log/"; then kill -KILL "$helper"; fi
  done 2>/dev/null
}
trap 'kill $!; wait $!; end_orphaned_helpers' EXIT
expect_only_the_finding
