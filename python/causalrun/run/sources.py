"""Judgments from wherever they are: a run, a survey, a study's published data, or a user's table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from causalrun.analysis.base import HUMANS, Context, Options
from causalrun.config.plan import load_plan
from causalrun.core import plugins
from causalrun.core.codebook import Codebook
from causalrun.core.errors import InputError
from causalrun.core.files import replacing
from causalrun.core.items import Fact
from causalrun.core.judgments import collected, conform
from causalrun.core.settings import check
from causalrun.run import inputs
from causalrun.run.run import Run
from causalrun.run.store.manifest import NAME, Manifest, is_run, read_manifest
from causalrun.studies import BUILT_IN
from causalrun.studies.base import Study
from causalrun.studies.importing import Materials, read_judgments, read_people, with_people
from causalrun.tables.importing import EXCLUSIONS, Imported
from causalrun.tables.settings import PEOPLE, PEOPLE_EXCLUDED, Layout
from causalrun.tables.surveys import is_survey

_SETTINGS = "analysis settings"
_LAYOUT = (*Layout.model_fields, "tables")


@dataclass(frozen=True)
class Source:
    """Judgments, with all that their analysis needs."""

    name: str
    study: Study
    context: Context[Options]
    judgments: pl.DataFrame
    manifest: Manifest | None = None
    stamp: str = ""
    """For a run, what its judgments were derived from."""
    excluded: pl.DataFrame = field(default_factory=EXCLUSIONS.to_frame)
    """What the rules of exclusion left out of its tables."""
    without_baseline: pl.DataFrame | None = None
    """The judgments before those that `humans` names were added, if it names any."""
    people: Imported | None = None
    """What `humans` names."""


class _Study(NamedTuple):
    """What a run, a survey or a config says of the tables beside it."""

    study: Study
    materials: Materials
    settings: Mapping[str, Any] = {}


def source_of(run: Run, judgments: pl.DataFrame) -> Source:
    return _with_baseline(_of_run(run, judgments), _materials(run))


def keep_people(source: Source, run: Path) -> None:
    named = source.context.options.humans
    if source.people and named and named.resolve() != (run / inputs.FOLDER / PEOPLE).resolve():
        (run / inputs.FOLDER).mkdir(exist_ok=True)
        for frame, name in zip(source.people, (PEOPLE, PEOPLE_EXCLUDED), strict=True):
            with replacing(run / inputs.FOLDER / name) as draft:
                frame.write_parquet(draft)


def load_source(source: Path | pl.DataFrame, settings: Mapping[str, Any] | None = None) -> Source:
    return load_sources([source], settings or {})


def load_sources(sources: Sequence[Path | pl.DataFrame], settings: Mapping[str, Any]) -> Source:
    """All as one, with the settings and seed of the first that holds judgments.

    `settings` are keys of `analysis:`, which override a run's own, and `study` for tables that stand alone.
    """
    settings = dict(settings)
    named = settings.pop("study", None)
    chosen: Study | None = named and plugins.find("studies", plugins.name_of("studies", named))
    paths = {at: source for at, source in enumerate(sources) if isinstance(source, Path)}
    for path in paths.values():
        if not path.exists():
            raise InputError(f"{path}: no such file or folder. Check the path.")
    runs = [at for at, path in paths.items() if is_run(path) or any(path.glob(f"*/{NAME}"))]
    loaded = {
        at: found
        for at, path in paths.items()
        if at not in runs and (found := _published(path, chosen, settings))
    }
    configs = [at for at, path in paths.items() if path.suffix.lower() in (".yaml", ".yml")]
    tables = {at: source for at, source in enumerate(sources) if at not in (*runs, *loaded, *configs)}
    stored = {at: read_manifest(paths[at]).config["analysis"] for at in runs}
    if "humans" not in settings and 0 in stored:
        # People whom the run's config already names are read once, and as it says.
        tables = {
            at: it
            for at, it in tables.items()
            if at not in paths or str(paths[at].resolve()) != stored[0].get("humans")
        }
    # How a table on the command line is read says nothing of the people in a run's config, nor the reverse.
    apart = _LAYOUT if tables and "humans" not in settings else ()
    beside = {at: _Study(source.study, Materials()) for at, source in loaded.items()}
    for at in runs:
        run = Run.open(paths[at], _without(settings, apart))
        loaded[at] = _of_run(run, run.judgments())
        beside[at] = _Study(run.study, _materials(run), _without(stored[at], (*_LAYOUT, "humans")))
    beside |= {at: _of_config(paths[at]) for at in configs}
    for at, path in paths.items():
        if is_survey(path):
            materials = Materials.of_survey(path)
            assert materials.survey
            beside[at] = _Study(plugins.find("studies", materials.survey.manifest["study"]), materials)
            if at in tables and len(tables) > 1 and not materials.survey.tables():
                del tables[at]  # It is there for the export beside it.

    first = next(iter(beside.values()), None)
    study = chosen or (first.study if first else _table_study(settings))
    for at, other in beside.items():
        if other.study is not study:
            remedy = "Leave `study` out." if chosen else "Analyse them one by one."
            raise InputError(
                f"{paths[at]}: holds another study, {other.study.name}, than {study.name}. {remedy}"
            )
    materials = Materials.joined([other.materials for other in beside.values()])
    if tables:
        options = check(study.options, {**(first.settings if first else {}), **settings}, _SETTINGS)
        options.check_tables([*tables.values()])
        alone = len(tables) == 1 and "humans" not in settings
        for at, table in tables.items():
            judgments, excluded = read_judgments(study, table, options, materials, alone=alone)
            name = table.resolve().name if isinstance(table, Path) else "frame"
            loaded[at] = replace(
                _described(name, study, options, judgments, materials.codebook), excluded=excluded
            )
        _refuse_loose_people([loaded[at] for at in tables])
    if not loaded:
        raise InputError(
            f"{sources[0]}: a config holds no answers. Name a table beside it, or its run folder."
        )
    combined = _combine([loaded[at] for at in sorted(loaded)])
    if not tables:
        combined.context.options.check_tables([])
    combined.context.options.check(codebook=combined.context.codebook)
    materials = replace(materials, codebook=Codebook.joined([combined.context.codebook, materials.codebook]))
    return _with_baseline(combined, materials, alone=not tables or bool(apart))


def _without(settings: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in keys}


def _refuse_loose_people(tables: Sequence[Source]) -> None:
    """Each source is a group of its own, so `data/*.csv` would make a group of each person."""
    people = [table.judgments.select("agent", "participant").unique() for table in tables]
    if len(people) > 2 and all(found["agent"].to_list() == [HUMANS] for found in people):
        raise InputError(
            f"{tables[0].name} and the other tables seem to hold one person each. Name their folder."
        )


def _of_run(run: Run, judgments: pl.DataFrame) -> Source:
    context = Context(run.options, run.manifest.seed, codebook=run.codebook)
    return Source(run.folder.resolve().name, run.study, context, judgments, run.manifest, run.stamp)


def _materials(run: Run) -> Materials:
    return Materials.of_items(run.codebook, run.prompts.facts)


def _of_config(path: Path) -> _Study:
    """Its keys under `analysis:` hold for the tables beside it."""
    plan = load_plan(path, design_only=True)
    materials = Materials.of_items(plan.codebook, lambda: ((item.id, item.facts) for item in plan.items()))
    return _Study(plan.study, materials, plan.options.model_dump(exclude_unset=True, exclude={"humans"}))


def _published(path: Path, chosen: Study | None, settings: Mapping[str, Any]) -> Source | None:
    if not path.is_dir() or is_survey(path):
        return None
    for study in [chosen] if chosen else (plugins.find("studies", name) for name in BUILT_IN):
        # Settings are judged only by the study whose data this turns out to be.
        options = study.options.model_validate(settings if study.options.accepts(settings) else {})
        if study.published and (judgments := study.published(path, options)) is not None:
            options = check(study.options, settings, _SETTINGS)
            return _described(path.resolve().name, study, options, judgments, Codebook())
    return None


def _with_baseline(source: Source, materials: Materials, *, alone: bool = True) -> Source:
    options = source.context.options
    if not options.humans:
        return source
    people = read_people(source.study, source.judgments, options, materials, alone=alone)
    return replace(
        source,
        judgments=with_people(source.judgments, people.judgments),
        excluded=pl.concat([source.excluded, people.excluded]),
        without_baseline=source.judgments,
        people=people,
    )


def _combine(sources: Sequence[Source]) -> Source:
    """An agent that would share another source's cell gets its source's name."""
    first, *others = sources
    if not others:
        return first
    codebook = Codebook.joined([source.context.codebook for source in sources])
    combined = first.judgments.with_columns(source=pl.lit(first.name))
    for number, source in enumerate(others, 2):
        unique = sum(other.name == source.name for other in sources) == 1
        name = source.name if unique else f"{source.name} {number}"
        keys = ("agent", "condition", *codebook.factors)
        cell = [key for key in keys if key in combined.columns and key in source.judgments.columns]
        cells = source.judgments.select(cell).unique().cast({key: combined.schema[key] for key in cell})
        taken = cells.join(combined.select(cell).unique(), cell, "semi", nulls_equal=True)["agent"]
        clashes = pl.col("agent").is_in(taken.implode())
        renamed = source.judgments.with_columns(
            *(
                pl.when(clashes).then(pl.col(column) + f" [{name}]").otherwise(column).alias(column)
                for column in ("agent", "family")
            ),
            source=pl.lit(name),
        )
        combined = pl.concat([combined, renamed], how="diagonal_relaxed")
    context, excluded = (
        replace(first.context, codebook=codebook),
        pl.concat(each.excluded for each in sources),
    )
    return Source(first.name, first.study, context, combined, excluded=excluded)


def _table_study(settings: Mapping[str, Any]) -> Study:
    """The first study with a form of table that knows all the settings: `network` tells the network study."""
    studies = (plugins.find("studies", name) for name in BUILT_IN)
    fitting = (study for study in studies if study.table and settings.keys() <= study.options.known_keys())
    study: Study = next(fitting, None) or plugins.find("studies", next(iter(BUILT_IN)))
    return study


def _described(
    name: str, study: Study, options: Options, judgments: pl.DataFrame, beside: Codebook
) -> Source:
    """Judgments from outside have the levels that occur in them, in the order of any design beside them."""

    def levels(names: Iterable[str]) -> dict[str, list[Fact]]:
        found = {}
        for name in names:
            if name in judgments.columns and (
                occur := judgments[name].drop_nulls().unique(maintain_order=True).to_list()
            ):
                found[name] = list(
                    dict.fromkeys([*(at for at in beside.levels.get(name, ()) if at in occur), *occur])
                )
        return found

    own, sampled = study.design.own_factors, levels([*beside.sampled, *options.sampled])
    factors = levels(name for name in (*own, *beside.factors, *options.factors) if name not in sampled)
    added = [
        name
        for name in factors | sampled
        if name not in own and (name in beside.added or name not in beside.factors)
    ]
    codebook = beside.model_copy(update={"factors": factors, "sampled": sampled, "added": added})
    return Source(name, study, Context(options, codebook=codebook), collected(conform(judgments).lazy()))
