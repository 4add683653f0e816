#!/usr/bin/env bash
# Runs or resumes this period's sweep, then compares it with the one before.
#
#   examples/weekly.sh CONFIG OUT
#
# CONFIG has a `sweep:` key. Exit status: 3 while calls are left, 4 on drift, otherwise 0.
set -euo pipefail

usage="usage: $0 CONFIG OUT"
config=${1:?$usage}
out=${2:?$usage}

causalrun batch "$config" --out "$out"

# Dated folders sort by name.
sweeps=("$out"/[0-9]*/)
if ((${#sweeps[@]} > 1)); then
    causalrun compare "${sweeps[@]: -2}" --out "$out/comparison" --fail-on-drift
fi
