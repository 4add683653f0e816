"""The commands as functions. Each raises InputError where its command exits with status 2."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from causalrun.cli import showing_warnings
from causalrun.cli.display import Display
from causalrun.core.plugins import load
from causalrun.run.observer import Observer

if TYPE_CHECKING:
    import polars as pl

    from causalrun.run.results import Results
    from causalrun.run.status import Status

Where: TypeAlias = str | PathLike[str]
Config: TypeAlias = Where | Mapping[str, Any]
Plugins: TypeAlias = Where | Iterable[object]


def batch(
    config: Config,
    *,
    out: Where | None = None,
    sweep: str | None = None,
    shard: str | None = None,
    limit: int | None = None,
    analysis: bool = True,
    retry_failed: bool = False,
    keep_going: bool = False,
    wait: bool = True,
    quiet: bool = False,
    plugins: Plugins = (),
) -> Results:
    """Runs a study, or resumes it. Only the calls that have no stored reply are made.

    Parameters
    ----------
    config : path or dict
        A YAML file, or a dict with the same keys.
    out : path, optional
        The run folder. The default is `runs/NAME` beside the file, so a dict needs one.
    sweep : str, optional
        A subfolder of `out`, in place of the current period's.
    shard : str, optional
        "I/N" makes only part I (from 0) of N of the calls, and writes no results.
    limit : int, optional
        The most calls to make for each agent. The replies of such a trial count in the full run.
    analysis : bool
        If false, stop once the judgments are written.
    retry_failed : bool
        Also ask again what a provider has rejected for good.
    keep_going : bool
        Go on with an agent whose first 30 replies give no answer.
    wait : bool
        If false, return once batch jobs are submitted. A later call collects them.
    quiet : bool
        Print no progress and no notes.
    plugins : list of paths or objects
        What `register` takes, or Python files that call it.

    Returns
    -------
    Results
        An incomplete run raises nothing, so check `complete` and `useless`.

    Examples
    --------
    >>> import causalrun
    >>> config = {"study": "chains", "lengths": 3, "agents": [{"provider": "simulated", "model": "parrot"}]}
    >>> causalrun.batch(config, out="runs/trial", limit=4, analysis=False, quiet=True).left
    20
    >>> run = causalrun.batch(config, out="runs/trial", quiet=True)
    >>> run.complete, len(run.judgments)
    (True, 24)
    """
    from causalrun.run.backlog import Scope
    from causalrun.run.batch import Batch
    from causalrun.run.store.shards import Shard

    _load(plugins)
    scope = Scope(None if shard is None else Shard.parse(shard), retry_failed, limit, keep_going)
    with _observer(quiet) as observer:
        command = Batch(config=_config(config), out=_path(out), sweep=sweep, scope=scope, observer=observer)
        return command.run(analysis=analysis, wait=wait)


async def abatch(config: Config, **options: Any) -> Results:
    """`batch`, for a notebook or another program whose event loop must go on meanwhile.

    Cancelling it is like pressing Ctrl-C: the calls in flight are awaited and stored first.

    Parameters
    ----------
    config, **options
        As for `batch`.

    Returns
    -------
    Results

    Examples
    --------
    >>> import asyncio, causalrun
    >>> config = {"study": "chains", "lengths": 3, "agents": [{"provider": "simulated", "model": "parrot"}]}
    >>> asyncio.run(causalrun.abatch(config, out="runs/awaited", analysis=False, quiet=True)).complete
    True
    """
    from causalrun.core.threads import interruptibly

    return await interruptibly(lambda: batch(config, **options))


def analyze(
    *sources: Where | Any,
    out: Where | None = None,
    quiet: bool = False,
    plugins: Plugins = (),
    **settings: Any,
) -> Results:
    """Analyses judgments from one source, or from several of one study together. Sends nothing.

    Parameters
    ----------
    *sources : paths or frames
        Run folders, a study's published data, table files, or polars or pandas frames.
    out : path, optional
        Where the results go. The default is the run folder, or else `runs/NAME-analysis`.
    quiet : bool
        Print no progress and no notes.
    plugins : list of paths or objects
        The plugins that a run was made with, unless they are installed.
    **settings
        Keys of a config's `analysis:` block, such as `scale=1`.

    Returns
    -------
    Results

    Examples
    --------
    >>> import causalrun
    >>> config = {"study": "chains", "lengths": 3, "agents": [{"provider": "simulated", "model": "parrot"}]}
    >>> run = causalrun.batch(config, out="runs/later", analysis=False, quiet=True)
    >>> causalrun.analyze(run.folder, quiet=True).report.name
    'report.html'
    """
    from causalrun.run.analysis import analyze

    _load(plugins)
    found = [Path(source) if isinstance(source, str | PathLike) else source for source in sources]
    with _observer(quiet) as observer:
        return analyze(found, observer, out=_path(out), settings=settings)


def estimate(
    config: Config,
    *,
    out: Where | None = None,
    sweep: str | None = None,
    limit: int | None = None,
    plugins: Plugins = (),
) -> pl.DataFrame:
    """What `batch` would still take. Sends nothing, writes nothing and needs no key.

    Parameters
    ----------
    config, out, sweep, limit, plugins
        As for `batch`.

    Returns
    -------
    polars.DataFrame
        A row for each agent, with its calls, tokens, US dollars and minutes. What is unknown is null.

    Examples
    --------
    >>> import causalrun
    >>> agent = {"provider": "openai", "model": "any", "max_tokens": 100, "price": {"input": 0, "output": 10}}
    >>> needs = causalrun.estimate({"study": "chains", "lengths": 3, "agents": [agent]}, out="runs/dear")
    >>> needs["calls"].item(), round(needs["cost_hi"].item(), 3)
    (24, 0.024)
    """
    import polars as pl

    from causalrun.run.backlog import Scope
    from causalrun.run.batch import Batch

    _load(plugins)
    needs = Batch(config=_config(config), out=_path(out), sweep=sweep, scope=Scope(limit=limit)).estimate()
    floats = dict.fromkeys(("cost_lo", "cost_hi", "minutes", "jobs_cost_hi"), pl.Float64)
    return pl.DataFrame([need._asdict() for need in needs], schema_overrides=floats)


def prompts(config: Config, *, plugins: Plugins = ()) -> pl.DataFrame:
    """What would be sent.

    Parameters
    ----------
    config, plugins
        As for `batch`.

    Returns
    -------
    polars.DataFrame
        A row for each item, with its prompt and its facts.

    Examples
    --------
    >>> import causalrun
    >>> config = {"study": "chains", "lengths": 3, "agents": [{"provider": "simulated", "model": "parrot"}]}
    >>> causalrun.prompts(config)["prompt"].len()
    24
    """
    from causalrun.config.preview import prompts

    _load(plugins)
    return prompts(_config(config))


def status(run: Where, *, plugins: Plugins = ()) -> Status:
    """How far a run is. It reads only the folder, so it is safe while the run is live.

    Parameters
    ----------
    run : path
        The run folder.
    plugins : list of paths or objects
        The plugins that the run was made with, unless they are installed.

    Returns
    -------
    Status
        The fields of `causalrun status --json`, with `agents` as a polars frame.

    Examples
    --------
    >>> import causalrun
    >>> config = {"study": "chains", "lengths": 3, "agents": [{"provider": "simulated", "model": "parrot"}]}
    >>> run = causalrun.batch(config, out="runs/begun", limit=10, analysis=False, quiet=True)
    >>> found = causalrun.status(run.folder)
    >>> found.complete, found.left
    (False, 14)
    """
    from causalrun.run.run import Run
    from causalrun.run.status import status

    _load(plugins)
    return status(Run.open(Path(run)))


def export(run: Where, *tables: Where, out: Where, plugins: Plugins = ()) -> Path:
    """Writes a row for each judgment, people's too, with its `prompt`, its `reply` and all its factors.

    Parameters
    ----------
    run : path
        The run folder.
    *tables : paths
        Tables or survey folders with people's answers, besides any that the run's `humans` names.
    out : path
        A new file, whose name ends in .csv, .parquet or .jsonl.
    plugins : list of paths or objects
        The plugins that the run was made with, unless they are installed.

    Examples
    --------
    >>> import causalrun, polars
    >>> config = {"study": "chains", "lengths": 3, "agents": [{"provider": "simulated", "model": "parrot"}]}
    >>> run = causalrun.batch(config, out="runs/agreeing", analysis=False, quiet=True)
    >>> polars.read_csv(causalrun.export(run.folder, out="calls.csv"))["reply"][0]
    'Yes.'
    """
    from causalrun.run.transcripts import export

    _load(plugins)
    return export(Path(run), Path(out), [Path(table) for table in tables])


def bundle(run: Where, *, out: Where, quiet: bool = False, plugins: Plugins = ()) -> Path:
    """Packs all that a replication needs into a zip file, with no key, local path or recruitment id.

    Parameters
    ----------
    run : path
        The run folder.
    out : path
        A new file, whose name ends in .zip. `analyze` opens it anywhere.
    quiet, plugins
        As for `analyze`.

    Examples
    --------
    >>> import causalrun
    >>> config = {"study": "chains", "lengths": 3, "agents": [{"provider": "simulated", "model": "tracer"}]}
    >>> run = causalrun.batch(config, out="runs/shared", analysis=False, quiet=True)
    >>> shared = causalrun.bundle(run.folder, out="study.zip", quiet=True)
    >>> causalrun.analyze(shared, quiet=True).metrics["accuracy"].item()
    1.0
    """
    from causalrun.run.bundle import bundle

    _load(plugins)
    with _observer(quiet) as observer:
        return bundle(Path(run), Path(out), observer)


def init(folder: Where = ".", *, study: str = "collider") -> list[Path]:
    """Writes a starter config and any file that it names, with a schema for editors. Overwrites nothing.

    Parameters
    ----------
    folder : path
        Where they go.
    study : str
        Any built-in study.

    Returns
    -------
    list of Path
        The config first.

    Examples
    --------
    >>> import causalrun
    >>> [path.name for path in causalrun.init("first-study")]
    ['config.yaml', 'story.yaml']
    """
    from causalrun.config.starter import write_starter

    return write_starter(Path(folder), study)


def _load(plugins: Plugins) -> None:
    load(plugins if isinstance(plugins, Iterable) and not isinstance(plugins, str) else [plugins])


@contextmanager
def _observer(quiet: bool) -> Iterator[Observer]:
    with nullcontext() if quiet else showing_warnings():
        yield Observer() if quiet else Display()


def _config(config: Config) -> Path | Mapping[str, Any]:
    return config if isinstance(config, Mapping) else Path(config)


def _path(where: Where | None) -> Path | None:
    return None if where is None else Path(where)
