#!/usr/bin/env bash
# Submits one sweep as a Slurm array, and the analysis that follows it.
#
#   examples/slurm.sh CONFIG OUT SHARDS [LABEL]
#
# Run it where `causalrun` is on the PATH: the jobs inherit this environment, keys included.
# Choose a partition or an account with SBATCH_PARTITION and SBATCH_ACCOUNT.
set -euo pipefail

usage="usage: $0 CONFIG OUT SHARDS [LABEL]"
config=${1:?$usage}
out=${2:?$usage}
shards=${3:?$usage}
# Fixed here, so that jobs which wait in the queue past midnight still share one folder.
label=${4:-$(date -u +%G-W%V)}

# A mistake in the config stops here, not in the queue.
causalrun batch "$config" --out "$out" --sweep "$label" --dry-run
mkdir -p "$out/$label/logs"

array=$(sbatch --parsable --job-name causalrun --array "0-$((shards - 1))" \
    --cpus-per-task 1 --mem 1G --time "${SBATCH_TIMELIMIT:-12:00:00}" \
    --output "$out/$label/logs/shard-%A-%a.log" /dev/stdin "$config" "$out" "$label" "$shards" <<'JOB'
#!/usr/bin/env bash
exec causalrun batch "$1" --out "$2" --sweep "$3" --shard "$SLURM_ARRAY_TASK_ID/$4"
JOB
)

# After any outcome: a plain `batch` sends only what the shards left, and then analyses.
analysis=$(sbatch --parsable --job-name causalrun-analysis --dependency "afterany:${array%%;*}" \
    --cpus-per-task 2 --mem 4G --time "${SBATCH_TIMELIMIT:-12:00:00}" \
    --output "$out/$label/logs/analysis-%j.log" /dev/stdin "$config" "$out" "$label" <<'JOB'
#!/usr/bin/env bash
exec causalrun batch "$1" --out "$2" --sweep "$3"
JOB
)

echo "Submitted array job $array and analysis job $analysis. The report will be $out/$label/report.html."
