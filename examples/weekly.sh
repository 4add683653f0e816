#!/usr/bin/env bash
# Runs or resumes this period's sweep, then compares it with the one before.
#
#   examples/weekly.sh CONFIG OUT
#
# CONFIG has a `sweep:` key. The exit status is 4 on drift, and otherwise that of `causalrun batch`:
# 3 while calls are left, 5 if an agent gave too few answers, and 0 if all is well.
set -euo pipefail

usage="usage: $0 CONFIG OUT"
config=${1:?$usage}
out=${2:?$usage}

# One model that is retired or has stopped answering must not hide a change in another.
swept=0
causalrun batch "$config" --out "$out" || swept=$?
((swept == 0 || swept == 3 || swept == 5)) || exit "$swept"

# Dated folders sort by name.
sweeps=("$out"/[0-9]*/)
compared=0
if ((${#sweeps[@]} > 1)); then
    causalrun compare "${sweeps[@]: -2}" --out "$out/comparison" --fail-on-drift || compared=$?
fi
exit $((compared == 4 || swept == 0 ? compared : swept))
