#!/bin/sh
# usage: check.sh MPICC MPIEXEC|beside TEST_FOLDER [--is-affected]
# Runs one regression test. Exits 0 if the program passes or fails in its known way, 77 if the test
# is skipped, and 1 otherwise. A missing tool skips it, or fails it when CI is true.
#
# An exit status alone proves nothing, so the test's run.sh is given check.d/compile.sh as its
# compiler and check.d/launch.sh as its launcher, and those record what each rank printed and how it
# ended. First run.sh runs check.d/start.c in place of the program. Once that has started, neither
# the launcher nor the test's settings are the cause of what the program then does.
set -u
unset CDPATH

fail() {
  printf '%s\n' "$@"
  exit 1
}
does_not_apply() {
  printf 'does not apply: %s\n' "$1"
  exit 77
}
missing() {
  printf 'cannot run the test: %s\n' "$1"
  if [ "${CI:-}" = true ]; then exit 1; else exit 77; fi
}
# A script, without a byte order mark or carriage returns.
script() { LC_ALL=C sed "1s/^$(printf '\357\273\277')//" <"$1" | tr -d '\r'; }
# The lines of an ASCII list in any encoding, without comments or surrounding blanks.
lines() {
  LC_ALL=C tr -d '\000\200-\377' <"$1" | tr '\r' '\n' |
    sed 's/#.*//; s/^[[:space:]]*//; s/[[:space:]]*$//; /^$/d'
}

[ $# -ge 3 ] || fail 'usage: check.sh MPICC MPIEXEC|beside TEST_FOLDER [--is-affected]'
suite=$(cd "$(dirname "$0")" && pwd) && test=$(cd "$3" && pwd) || exit 1
for file in affected.txt attempts.txt repro.c run.sh; do
  [ -f "$test/$file" ] || fail "$test/$file is missing"
done
attempts=$(lines "$test/attempts.txt" | sed 's/^0*\(.\)/\1/')
case $attempts in
  '' | 0 | *[!0-9]* | ??????????*) fail "$test/attempts.txt must hold one number of launches, 1 or more" ;;
esac

work=$(mktemp -d) && work=$(cd "$work" && pwd) || exit 1
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
for file in compile.sh launch.sh rank.sh start.c note.c made_files.h symptoms.awk same.awk; do
  [ -s "$suite/check.d/$file" ] || fail "$suite/check.d/$file is missing; mpirepro keep restores it"
  script "$suite/check.d/$file" >"$work/$file"
done
chmod +x "$work/compile.sh" "$work/launch.sh"

wrapper=$(command -v "$1") || missing "$1 is not installed"
case $wrapper in /*) ;; *) wrapper=$PWD/$wrapper ;; esac
launcher=$2
if [ "$launcher" = beside ]; then
  launcher=$(dirname "$wrapper")/$(basename "$wrapper" | sed 's/^mpicc/mpiexec/')
fi
export CHECK_WORK="$work" CHECK_FROM="$PWD" CHECK_MPICC="$wrapper" CHECK_MPIEXEC="$launcher"

"$work/compile.sh" -o "$work/probe" "$suite/probe.c" || missing "$1 does not compile"
version=$("$work/probe") || version=
version=$(printf '%s\n' "$version" | head -n 1 | tr '\t' ' ' |
  sed -E 's/,.*//; s/ +Version *: */ /; s/ +v([0-9])/ \1/; s/ +$//')
[ -n "$version" ] || fail "cannot read the version of the MPI of $1"
affected=false
lines "$test/affected.txt" | grep -qixF -- "$version" && affected=true
if [ "${4:-}" = --is-affected ]; then
  $affected
  exit
fi

"${CC:-cc}" -shared -fPIC -o "$work/note.so" "$work/note.c" -ldl 2>/dev/null
if ! $affected; then
  # A preload belongs to the MPI that it was built for.
  export NO_PRELOADS=1
  # MPICH's ranks spin while they wait, which takes minutes when they outnumber the cores. A known
  # failure keeps the timing that it was found with.
  "${CC:-cc}" -shared -fPIC -o "$work/yield.so" "$suite/yield.c" -ldl 2>/dev/null
fi

# usage: launch start|repro
# Sets `status` to that of run.sh, and `ranks` to the number that it asked for, or 0.
launch() {
  rm -rf "$work/last" && mkdir "$work/last" || exit 1
  # run.sh splits MPIEXEC at blanks, so that is a relative path.
  (cd "$work" && CHECK_PROGRAM=$1 MPICC=$work/compile.sh MPIEXEC=./launch.sh \
    sh -c "$(script "$test/run.sh")" "$test/run.sh" </dev/null)
  status=$?
  ranks=$(cat "$work/last/size" 2>/dev/null) || ranks=0
}
rank_output() { cat "$work"/last/rank.* 2>/dev/null; }
every_rank_said() { [ "$ranks" -gt 0 ] && [ "$(rank_output | grep -acxF "$1")" = "$ranks" ]; }

# The MPI names that repro.c uses, and that mpi.h does not declare or the library does not define.
lacking_names() {
  names() { sed 's/"[^"]*"//g' | tr -cs 'A-Za-z0-9_' '\n' | grep -E '^MPIX?_' | sort -u; }
  echo '#include <mpi.h>' >"$work/header.c"
  "$work/compile.sh" -E "$work/header.c" >"$work/header.i" 2>/dev/null || return
  names <"$work/header.i" >"$work/declared"
  {
    "$work/compile.sh" -E "$test/repro.c" 2>/dev/null | names | comm -23 - "$work/declared"
    grep -E 'undefined (reference|symbol)' "$work/last/not-compiled" | sed 's/.*undefined//' | names
  } | sort -u | paste -s -d ' ' -
}

# Ends the test if run.sh launched nothing.
require_a_launch() {
  [ "$ranks" = 0 ] || return 0
  [ $status != 77 ] || missing 'see above'
  fail "$test/run.sh did not compile repro.c with \$MPICC and launch it with \$MPIEXEC -n"
}

# MPICH will not start if a setting forces an algorithm that only other versions have, and version 5
# need not say why. So it lacks one if it refuses twice, without a crash, and starts without the settings.
lacks_forced_algorithm() {
  launch start >/dev/null 2>&1
  rank_output | grep -aq 'Fatal error in .*Init' || return
  export CHECK_UNFORCED=1
  launch start >/dev/null 2>&1
  every_rank_said "started in a world of $ranks"
}

launch start >"$work/start.log" 2>&1
if ! every_rank_said "started in a world of $ranks"; then
  cat "$work/start.log"
  require_a_launch
  $affected || ! rank_output | grep -aq 'ERROR: AddressSanitizer' ||
    does_not_apply "ASan stops even an empty program on $version"
  forced=$(rank_output | sed -n 's/^forced: //p' | sort -u | paste -s -d ' ' -)
  $affected || [ -z "$forced" ] || ! lacks_forced_algorithm || does_not_apply "$version lacks $forced"
  fail "$launcher cannot start $ranks ranks of $version with the settings of run.sh" \
    "if it is not the launcher of that MPI, set MPIEXEC_EXECUTABLE"
fi
rank_output | grep -a '^error [0-9]' >"$work/errors"

# A test that was kept without a known-failure.txt has its failure in its report.
known=$test/known-failure.txt
if [ -f "$known" ]; then
  lines "$known"
elif [ -f "$test/report.md" ]; then
  script "$test/report.md" | awk -f "$work/symptoms.awk" from=report -
fi >"$work/known"

attempt=0
# Open MPI's launcher loses the text of an error in 1 launch of 10, so a few launches that fail
# without a word are not counted. Five in a row happen once in 100,000 runs.
spare=4
: >"$work/others"
while [ $attempt -lt "$attempts" ]; do
  attempt=$((attempt + 1))
  launch repro
  if [ -f "$work/last/not-compiled" ]; then
    # A version that has the bug has the calls too.
    $affected || lacking=$(lacking_names)
    [ -z "${lacking:-}" ] || does_not_apply "$version lacks $lacking"
    fail "$test/repro.c does not compile"
  fi
  require_a_launch
  [ $status = 0 ] && every_rank_said 'rank.sh: status 0' && continue

  set -- "$work"/last/rank.*
  [ -f "$1" ] || fail "$launcher did not start the program"
  rank_output | grep -aq '^run on [0-9]* ranks*, not ' &&
    fail "$test/run.sh starts the program on the wrong number of ranks"
  (cd "$work/last" && awk -f ../symptoms.awk from=rank rank.* from=launcher launcher) >"$work/seen"
  seen=$(head -n 1 "$work/seen")
  [ "$seen" != declined ] || does_not_apply 'the program exits 77'
  $affected || fail "FAILS on $version, in launch $attempt: ${seen:-no rank says why}" \
    "if that is expected, add the version to $test/affected.txt"
  if (cd "$work" && CHECK_VERSION=$version awk -f same.awk errors known seen); then
    printf 'known failure on %s: %s\n' "$version" "$seen"
    exit 0
  fi
  if [ "${seen:-crash: unexpected exit}" = 'crash: unexpected exit' ] && [ $spare -gt 0 ]; then
    spare=$((spare - 1)) attempt=$((attempt - 1))
  else
    printf '[%s] %s\n' "$version" "${seen:-no rank says why}" >>"$work/others"
  fi
done

if [ -s "$work/others" ] || [ $spare != 4 ]; then
  fail "FAILS IN ANOTHER WAY on $version. Known:" "$(cat "$work/known")" 'Seen:' \
    "$(sort -u "$work/others" | grep . || echo 'an exit without a word')" \
    "if that is the same bug, add the line to $known"
fi
$affected && fail "NOW PASSES on $version, $attempts times over; remove the version from $test/affected.txt"
printf 'passes on %s\n' "$version"
