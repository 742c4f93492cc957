#!/bin/sh
# The MPIEXEC that check.sh gives to run.sh: the MPI's launcher, with rank.sh round each rank.
# It leaves in $CHECK_WORK/last the number of ranks (`size`), each rank's record (`rank.*`), and the
# launcher's output and ending (`launcher`).
set -u
last=$CHECK_WORK/last
cd "$CHECK_FROM" || exit 1

# The launcher is a path, which may hold blanks, or else a command with options.
run_launcher() {
  if command -v "$CHECK_MPIEXEC" >/dev/null; then
    set -- "$CHECK_MPIEXEC" "$@"
  else
    set -f
    # shellcheck disable=SC2086
    set -- $CHECK_MPIEXEC "$@"
    set +f
  fi
  # Some launchers ignore MPIEXEC_TIMEOUT, and Open MPI's can itself hang after a rank has died.
  if [ "$limit" -gt 0 ] && timeout --foreground 10 true 2>/dev/null; then
    set -- timeout --foreground -k 10 $((limit + 10)) "$@"
  fi
  "$@"
}

limit=${MPIEXEC_TIMEOUT:-0}
case $limit in *[!0-9]* | 0*) limit=0 ;; esac
if [ "$CHECK_PROGRAM" = start ] && [ "$limit" -gt 0 ]; then
  # The limit is short in a test of a hang, and a busy machine must not fail the start.
  limit=$((limit + 60))
  export MPIEXEC_TIMEOUT=$limit
fi

program=$(cat "$last/program" 2>/dev/null)
is_program=false
for word; do [ "$word" != "$program" ] || is_program=true; done
if ! $is_program; then
  # run.sh also launches a command that counts the nodes.
  run_launcher "$@"
  exit
fi

# The program's folder is one that every node can see.
shared=$(dirname "$program")/ranks
mkdir -p "$shared" && cp "$CHECK_WORK/rank.sh" "$shared/each.sh" || exit 1
for preload in note.so yield.so; do
  [ ! -f "$CHECK_WORK/$preload" ] || cp "$CHECK_WORK/$preload" "$shared"
done

previous='' in_options=true
for word; do
  shift
  if $in_options; then
    case $previous,$word in
      -n,* | -np,*) echo "$word" >"$last/size" ;;
      *,env | *,valgrind | *,"$program")
        in_options=false
        set -- "$@" sh "$shared/each.sh"
        ;;
    esac
  fi
  previous=$word
  set -- "$@" "$word"
done

began=$(date +%s)
run_launcher "$@" >"$last/launcher" 2>&1
status=$?
ended=$(date +%s)

started=0 finished=0
for record in "$shared"/rank.*; do
  [ -f "$record" ] || continue
  started=$((started + 1))
  grep -aqx 'rank.sh: status 0' "$record" && finished=$((finished + 1))
  grep -avx -e '' -e 'rank.sh: status 0' -e 'error [0-9]*: .*' "$record"
  mv "$record" "$last"
done
# Remove the files that note.c listed. A name may have passed to another job, so the inode must match.
if [ -f "$shared/made" ]; then
  while read -r inode name; do
    [ ! -e "/dev/shm/$name" ] || find "/dev/shm/$name" -inum "$inode" -exec rm -f {} +
  done <"$shared/made"
fi
printf '\nlaunch.sh: status %s\n' $status >>"$last/launcher"
if [ "$limit" -gt 0 ] && [ $((ended - began)) -ge "$limit" ] &&
  [ $started = "$(cat "$last/size")" ] && [ $finished -lt $started ]; then
  echo 'launch.sh: the time limit was reached' >>"$last/launcher"
fi
tr -d '\000' <"$last/launcher" | grep -avx -e '' -e 'launch.sh: status 0'
exit $status
