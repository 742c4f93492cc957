#!/bin/sh
# Runs one rank, and records its output and its exit status in a file beside this script.
# Launchers lose output when a job aborts, and some report no rank's status.
here=$(dirname "$0")
record=$(mktemp "$here/rank.XXXXXX") || exit 1
exec >>"$record" 2>&1
preloads=
for preload in note.so yield.so; do
  [ ! -f "$here/$preload" ] || preloads=$preloads:$here/$preload
done
# run.sh may set preloads of its own, through `env`.
for word; do
  shift
  case $word in LD_PRELOAD=*) word=$word$preloads ;; esac
  set -- "$@" "$word"
done
CHECK_MADE=$here/made LD_PRELOAD=${LD_PRELOAD:-}$preloads "$@"
status=$?
printf '\nrank.sh: status %s\n' $status
exit $status
