#!/usr/bin/env bash
# Inside an allocation: SIGKILL at 20 seeded random moments, then a full disk, and a resume after each.
# shellcheck source=tests/slurm/common.sh
. "$(dirname "$0")/common.sh"
mkdir disk
mount -t tmpfs -o size=4m tmpfs disk || die 'cannot mount a small disk'
mkdir disk/out
ln -s disk/out out
RANDOM=1
for _ in $(seq 20); do
  mpirepro shrink big.mpir --out out "$@" >/dev/null 2>&1 &
  sleep "0.$((RANDOM % 7))$((RANDOM % 10))"
  kill -KILL $!
  wait $! 2>/dev/null
  [ $? = 137 ] || die 'a shrink ended before it was killed'
done
[ "$(mpirepro status out --json | jq -r .state)" = killed ] || die 'status does not say killed'
await 'no step is left' has_no_steps

cat /dev/zero >disk/ballast 2>/dev/null
mpirepro shrink big.mpir --out out "$@" 2>full.log
[ $? = 3 ] || die 'a full disk is not inconclusive'
grep 'No space left on device' full.log || die "a full disk is not named: $(cat full.log)"
rm disk/ballast

mpirepro shrink big.mpir --out out "$@" || die 'the last shrink failed'
expect_only_the_finding
rm out
cp -r disk/out out
