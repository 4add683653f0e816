"""The main job: send what is missing, then derive everything else."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from causalrun.config.plan import Plan, load_plan
from causalrun.core.errors import InputError
from causalrun.report.outputs import clear_outputs, outputs_stamp, replacing_outputs
from causalrun.run import changes
from causalrun.run.backlog import Backlog, Scope
from causalrun.run.dispatch.sender import Round, Sender
from causalrun.run.estimate import Estimate, estimates, total_cost
from causalrun.run.folders import Config, run_folder, sweep_label
from causalrun.run.inputs import keep_inputs
from causalrun.run.observer import Observer
from causalrun.run.planned import PlannedRun, earlier_manifest
from causalrun.run.results import JUDGMENTS, Results
from causalrun.run.store.prompts import Prompts
from causalrun.run.store.shards import claim, gate, has_flock, without_flock
from causalrun.run.store.stops import write_stops


@dataclass(kw_only=True)
class Batch:
    """What one `batch` command is asked to do. Its methods raise InputError before anything is sent."""

    config: Config
    out: Path | None = None
    sweep: str | None = None
    scope: Scope = field(default_factory=Scope)
    observer: Observer = field(default_factory=Observer)
    confirm: Callable[[], bool] = lambda: True
    """Is asked whether to go on, once the observer has been told what would be bought again."""

    def estimate(self) -> list[Estimate]:
        """Sends nothing, writes nothing and needs no key."""
        plan, folder, sweep = self._load(need_keys=False)
        with TemporaryDirectory() as scratch:
            run = PlannedRun.of(
                plan, folder, sweep, Prompts.draft(plan.items(), Path(scratch, "prompts"), folder)
            )
            backlogs = run.backlogs(self.scope)
            self._warn(run, backlogs)
            return estimates(run, backlogs, self.scope)

    def run(self, *, analysis: bool = True, wait: bool = True) -> Results:
        """Raises KeyboardInterrupt once what arrived is safe.

        A shard sees only its part, so it leaves the judgments to the command that follows all shards.
        """
        with self._opened(*self._load(need_keys=True)) as run:
            self._drop_stale(run)
            write_stops(run.folder, self.scope.part, {})
            scope, rounds = self.scope, bool(run.manifest.follow_up or run.manifest.clarify)

            def survey() -> Round:
                nonlocal scope
                backlogs, scope = run.backlogs(scope), replace(scope, retry_failed=False)
                return Round(backlogs, run.ledger.spent, last=not rounds)

            sender = Sender(run.plan, run.folder, scope.part, self.observer)
            stops = sender.run(survey, wait=wait, other_sweeps=bool(run.manifest.sweep))
            write_stops(run.folder, scope.part, {name: stop._asdict() for name, stop in stops.items()})
            run.ledger.refresh()
            left = {agent.name: run.left(agent, scope.part) for agent in run.manifest.agents}
            results = Results(run.folder)
            if self.scope.shard:
                self._drop_stale(run)
            elif all(stop.reason != "disk" for stop in stops.values()):
                finished = [name for name in left if not left[name]]
                results = self._derive(run, finished, analysis=analysis, interrupted=sender.interrupted)
        if sender.interrupted:
            raise KeyboardInterrupt
        return replace(
            results, left=sum(left.values()), stops={name: str(stop) for name, stop in stops.items()}
        )

    def _load(self, *, need_keys: bool) -> tuple[Plan, Path, str | None]:
        plan = load_plan(self.config, need_keys=need_keys)
        for caution in plan.cautions:
            self.observer.note(caution)
        sweep = sweep_label(plan.run.sweep, self.sweep)
        folder = run_folder(self.config, self.out, sweep)
        earlier_manifest(plan, folder)
        return plan, folder, sweep

    @contextmanager
    def _opened(self, plan: Plan, folder: Path, sweep: str | None) -> Iterator[PlannedRun]:
        """The run folder, locked and brought up to date with the plan."""
        new = not folder.exists()
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: {error.strerror}. Name another folder with --out.") from None
        draft = folder / f".prompts-{self.scope.part.tag}"
        with ExitStack() as afterwards, claim(folder, self.scope.part):
            if not has_flock(folder):
                self.observer.note(without_flock(folder))
            try:
                run = PlannedRun.of(plan, folder, sweep, Prompts.draft(plan.items(), draft, folder))
                # A copy of the scope, since this look must not use up a limit.
                backlogs = run.backlogs(replace(self.scope, chosen={}))
                if self._warn(run, backlogs):
                    self.observer.note(total_cost(estimates(run, backlogs, self.scope)))
                    if not self.confirm():
                        if new and not self.scope.shard:  # It would stand in the way of the right folder.
                            afterwards.callback(shutil.rmtree, folder, ignore_errors=True)
                        raise InputError("Nothing was sent, and the run is as it was.")
                del backlogs
                with gate(folder):
                    if earlier_manifest(plan, folder) not in (run.earlier, run.manifest):  # Another shard's.
                        run = PlannedRun.of(plan, folder, sweep, run.prompts)
                    run.prompts.publish(folder)
                    run.manifest.write(folder)
                    keep_inputs(self.config, folder)
            finally:
                draft.unlink(missing_ok=True)
            yield run

    def _warn(self, run: PlannedRun, backlogs: list[Backlog]) -> bool:
        """Says what is asked a second time. Tells whether the user may not have meant it."""
        if damaged := run.ledger.damaged:
            self.observer.note(
                f"Skipped {damaged:,} damaged lines of the journal; their calls are made again."
            )
        warnings = changes.edits(run, backlogs) or changes.forgotten(run, backlogs)
        if not warnings and self.out is None:
            warnings = changes.renamed(run, backlogs)
        for note in [*changes.expected(run, backlogs), *warnings]:
            self.observer.note(note)
        return bool(warnings)

    def _drop_stale(self, run: PlannedRun) -> None:
        if run.has_results():
            return
        if self.scope.shard:
            clear_outputs(run.folder, note=self.observer.note)
        else:  # An empty set, by which `status` knows after a kill that results are owed.
            with replacing_outputs(run.folder, note=self.observer.note):
                pass

    def _derive(self, run: PlannedRun, finished: list[str], *, analysis: bool, interrupted: bool) -> Results:
        # Imported late, so that the first call never waits for polars.
        import polars as pl

        from causalrun.run.judge import CHUNK_ROWS, judged
        from causalrun.run.status import tally, useless

        folder, note, stamp = run.folder, self.observer.note, run.stamp
        # The judgments come first and alone, so that they outlast an analysis that fails.
        if outputs_stamp(folder) != stamp:
            with (
                self.observer.stage("Reading replies") as progress,
                replacing_outputs(folder, "" if analysis else stamp, note=note) as staging,
                judged(run, progress) as judgments,
            ):
                judgments.sink_parquet(staging / JUDGMENTS, row_group_size=CHUNK_ROWS)
        results = Results(folder)
        shares = useless(tally(stored := pl.scan_parquet(folder / JUDGMENTS, glob=False)), finished)
        if (analysis or run.options.humans) and not interrupted:
            from causalrun.core.judgments import collected
            from causalrun.run.analysis import write_results
            from causalrun.run.sources import keep_people, source_of

            keep_people(source := source_of(run, collected(stored)), folder)
            if analysis:
                with replacing_outputs(folder, stamp, keep=[JUDGMENTS], note=note) as staging:
                    results = write_results(source, staging, self.observer, [run])
        return replace(results, folder=folder, useless=shares)
