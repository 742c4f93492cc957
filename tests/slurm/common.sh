# shellcheck shell=bash
# What the scenarios share. Each runs inside tests/support/slurm-local.sh, in a folder that has
# big.mpir, with the options of its shrink as arguments, and exits 0 if all that it checks holds.
set -u
die() {
  echo "$1"
  exit 1
}
# usage: await WHAT COMMAND...
await() {
  for _ in $(seq 2400); do
    "${@:2}" && return
    sleep 0.05
  done
  die "it never came about that $1"
}
has_launched() { [ -f out/journal.jsonl ] && [ "$(wc -l <out/journal.jsonl)" -gt "$1" ]; }
has_no_steps() { ! squeue --noheader --steps --format=%i | grep -qv 'batch\|extern'; }
has_no_jobs() { [ -z "$(squeue --noheader)" ]; }
expect_only_the_finding() {
  await 'no step is left' has_no_steps
  [ "$(cd out && echo *)" = 'case.mpir finding.json journal.jsonl report.md repro.c run.sh status.json' ] ||
    die "out holds $(cd out && echo *)"
}
