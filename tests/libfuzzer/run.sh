#!/usr/bin/env bash
# run.sh BUILD SECONDS PARSER: seeds a corpus under BUILD, and fuzzes one parser. Called by ./run.
set -euo pipefail
build=$1 seconds=$2 parser=$3
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
corpus=$build/corpus/$parser
mkdir -p "$corpus"
cd "$root"

case $parser in
  programs) cp --parents {examples,fuzz/conformance,tests/cases/regressions}/*.tenet "$corpus" ;;
  rules) cp --parents {examples,rules/tables,tests/cases}/*.rules "$corpus" ;;
  arrays) python -c 'import sys, numpy; numpy.save(sys.argv[1], numpy.eye(2, dtype="f4"))' "$corpus/seed" ;;
  actions) echo 'split(r0, 4) reorder(r1, r0) stage(value 0, r1) vectorize(r1)' >"$corpus/seed" ;;
esac
exec "$build/bin/${parser}_libfuzzer" -max_total_time="$seconds" -max_len=2048 -timeout=20 -verbosity=0 \
  -print_final_stats=1 -artifact_prefix="$build/$parser-" "$corpus"
