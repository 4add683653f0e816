"""The main job: send what is missing, then derive everything else."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from causalrun.config.plan import Plan, load_plan
from causalrun.core.errors import InputError
from causalrun.run.dispatch.jobs.jobs import Jobs
from causalrun.run.dispatch.sending import Sending
from causalrun.run.observer import Observer
from causalrun.run.prepare import (
    describe,
    earlier_manifest,
    open_ledger,
    run_folder,
    sweep_label,
)
from causalrun.run.results import Results
from causalrun.run.store.ledger import Ledger
from causalrun.run.store.manifest import Manifest
from causalrun.run.store.prompts import Prompts
from causalrun.run.store.shards import Shard, claim, gate


def batch(
    config: Path | Mapping[str, Any],
    observer: Observer,
    *,
    out: Path | None = None,
    sweep: str | None = None,
    shard: Shard | None = None,
    analysis: bool = True,
    retry_failed: bool = False,
    wait: bool = True,
) -> Results:
    """Raises InputError before anything is sent, and KeyboardInterrupt once what arrived is safe."""
    plan = load_plan(config)
    for caution in plan.cautions:
        observer.note(caution)
    sweep = sweep_label(plan, sweep)
    folder, part = run_folder(config, out, sweep), shard or Shard()
    with _opened(plan, folder, part, sweep) as (manifest, ledger):
        if ledger.damaged:
            observer.note(
                f"Skipped {ledger.damaged:,} damaged lines of the journal; their calls are made again."
            )
        jobs = Jobs(plan, config.parent if isinstance(config, Path) else Path(), folder, part, observer)
        sending = Sending(plan, manifest, ledger, jobs, folder, part, observer)
        sending.run(retry_failed=retry_failed, wait=wait)
        interrupted = sending.interrupted

        # A shard sees only its part, so the judgments are left to the job that follows all shards.
        results = Results(folder, left=sending.left, stops=sending.stops())
        if not shard:
            results = _derive(plan, manifest, ledger, results, observer, analysis and not interrupted)
    if interrupted:
        raise KeyboardInterrupt
    return results


@contextmanager
def _opened(plan: Plan, folder: Path, shard: Shard, sweep: str | None) -> Iterator[tuple[Manifest, Ledger]]:
    """The run folder, locked and brought up to date with the plan."""
    earlier_manifest(plan, folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Name another folder with --out.") from None
    with claim(folder, shard):
        prompts = Prompts.write(plan.study.items(plan.design, plan.run.seed), folder / "prompts", shard.tag)
        with gate(folder):
            manifest = describe(plan, earlier_manifest(plan, folder), prompts, sweep)
            manifest.write(folder)
        yield manifest, open_ledger(plan, manifest, folder, prompts)


def _derive(
    plan: Plan, manifest: Manifest, ledger: Ledger, results: Results, observer: Observer, analysis: bool
) -> Results:
    # Imported late, so that the first call never waits for polars.
    from causalrun.run.judge import write_judgments

    with observer.stage("Reading replies") as progress:
        ledger.refresh()
        write_judgments(plan.study, plan.options, manifest, ledger, results.folder, progress)
    if not analysis:
        return results

    from causalrun.run.analysis import analyze_judgments

    frames, summary = analyze_judgments(
        plan.study, results.judgments, plan.options, plan.run.seed, results.folder, observer
    )
    return Results(results.folder, frames, summary, results.left, results.stops)
