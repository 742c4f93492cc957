#!/usr/bin/env bash
# usage: bench/found-at.sh FOLDER LOG JQ_ARGUMENT...
# For each finding of a fuzz folder whose finding.json passes the jq test, prints the second at which
# the run's log says that it was written, the earliest first.
set -euo pipefail
for finding in "$1"/findings/*; do
  jq -e "${@:3}" "$finding/finding.json" >/dev/null || continue
  sed -n "s/^\[ *\([0-9]*\)\.[0-9] s\] found ${finding##*/}:.*/\1/p" "$2" | tail -n 1
done | sort -n
