"""A config, checked as a whole before anything is sent."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from causalrun.analysis.base import Options
from causalrun.answers.base import AnswerType
from causalrun.config.agents import Agents
from causalrun.config.keys import read_variables
from causalrun.config.problems import Problems
from causalrun.config.run import MAX_CALLS, RunSettings
from causalrun.config.survey import SurveySettings
from causalrun.core import plugins
from causalrun.core.codebook import Codebook
from causalrun.core.errors import suggest
from causalrun.core.items import Fact, Item
from causalrun.core.settings import Settings, listed
from causalrun.core.yaml import read_yaml
from causalrun.design import crossing
from causalrun.design.base import Design
from causalrun.providers.base import Provider
from causalrun.studies.base import Study

_LIVE_ONLY = {"concurrency", "requests_per_minute", "tokens_per_minute", "quota", "timeout"}


@dataclass(frozen=True)
class Plan:
    name: str
    """The study's, as the config has it."""
    study: Study
    run: RunSettings
    design: Design
    options: Options
    codebook: Codebook
    reader: AnswerType
    count: int
    """How many items there are."""
    providers: list[Provider] = field(repr=False)
    """One for each agent."""
    survey: SurveySettings | None = None

    def items(self) -> Iterator[Item]:
        return crossing.items(self.design, self.run.seed)

    @property
    def cautions(self) -> Iterator[str]:
        """What the user should know before anything is sent."""
        yield from self.design.cautions(self.run.seed)
        for name, cells in self.codebook.inert.items():
            yield (
                f"The factor {name} changes no prompt with {self._in_words(cells)}. "
                "Those prompts are asked again at each of its levels, and are left out of its contrasts."
            )

        for agent in (provider.agent for provider in self.providers if provider.agent.batch):
            # No error, so that `batch` can be switched on and off at any time.
            if unused := sorted(agent.model_fields_set & _LIVE_ONLY):
                yield f"{agent.name}: batch jobs make no use of {', '.join(unused)}."

    def _in_words(self, cells: list[dict[str, Fact]]) -> str:
        """Some cells, by the factors whose levels set them apart from the rest."""
        levels = {name: list(dict.fromkeys(cell[name] for cell in cells)) for name in cells[0]}
        some = {name: found for name, found in levels.items() if found != self.codebook.factors[name]}
        return " and ".join(
            f"{name} {' or '.join(map(str, found))}" for name, found in (some or levels).items()
        )


def load_plan(
    config: Path | Mapping[str, Any],
    *,
    need_keys: bool = True,
    for_people: bool = False,
    design_only: bool = False,
) -> Plan:
    """Raises InputError with every problem that can be found.

    A plan `for_people` has no providers, and does not open the answers that `analysis:` may already name.
    Nor does one that is `design_only`, which needs no `survey:` either.
    """
    design_only |= for_people
    data = read_yaml(config) if isinstance(config, Path) else config
    folder, problems = (
        (config.parent, Problems(config)) if isinstance(config, Path) else (Path(), Problems("config"))
    )

    def part(schema: type[Settings]) -> dict[str, Any]:
        return {key: value for key, value in data.items() if key in schema.known_keys()}

    name, study = _study(data, folder, problems)
    run = problems.check(RunSettings, part(RunSettings))
    survey = None
    if for_people or "survey" in data:
        survey = problems.check(SurveySettings, data.get("survey") or {}, "survey")
    design = options = count = codebook = reader = None
    if study:
        design = problems.check(study.design, part(study.design))
        analysis = data.get("analysis")
        options = problems.check(study.options, {} if analysis is None else analysis, "analysis")
    if design:
        count = problems.attempt(lambda: crossing.count(design))
    # A codebook may take a pass over the items, which a design past the limit must not get.
    if design and count and count <= MAX_CALLS:
        seed, turns = (run.seed, 1 + len(run.follow_up)) if run else (0, 1)
        codebook = problems.attempt(lambda: crossing.codebook(design, seed, turns), at=())
    if options and not design_only:
        problems.attempt(lambda: options.check(codebook=codebook))
    if study and codebook and options:
        reader = problems.attempt(lambda: study.reader(codebook, options), at=())

    agents = Agents(problems, read_variables(folder), study, codebook, reader, need_keys=need_keys)
    budget = data.get("budget") is not None
    providers = [] if design_only else agents.providers(data.get("agents"), budget=budget)
    if design and reader:
        agents.check_answers(lambda: next(crossing.items(design, 0)).facts)
    if options and codebook and providers:
        names, levels = [provider.agent.name for provider in providers], dict.fromkeys(options.named_columns)
        problems.attempt(lambda: options.check_names(names, {**levels, **codebook.levels}), at=())
    if run and count is not None:
        _check_size(count, run, len(providers), problems)
    if study and design and options and codebook and reader and run and not design_only:
        problems.attempt(lambda: _check_people(study, options, codebook, crossing.items(design, run.seed)))
    problems.refuse()
    assert study and run and design and options and codebook and reader and count
    return Plan(name, study, run, design, options, codebook, reader, count, providers, survey)


def _check_people(study: Study, options: Options, codebook: Codebook, items: Iterator[Item]) -> None:
    options.check_tables([])
    if options.humans:
        import polars as pl

        from causalrun.studies.importing import Materials, read_people

        materials = Materials.of_items(codebook, lambda: ((item.id, item.facts) for item in items))
        read_people(study, pl.DataFrame(), options, materials)


def _study(data: Mapping[str, Any], folder: Path, problems: Problems) -> tuple[str, Study | None]:
    given: Any = listed(data.get("plugins") or [])
    files = (folder / Path(entry).expanduser() if isinstance(entry, str | Path) else entry for entry in given)
    problems.attempt(lambda: plugins.load(files), at=("plugins",))
    problems.refuse()  # Whatever a broken plugin should have added would only be reported as unknown.

    if (name := plugins.name_of("studies", data.get("study"))) is None:
        problems.add(f"missing. {suggest(name, plugins.names('studies'))}", "study")
        return "", None
    study: Study | None = problems.attempt(lambda: plugins.find("studies", name), at=("study",))
    if study:
        known = [
            "study",
            "plugins",
            "agents",
            "analysis",
            "survey",
            *RunSettings.known_keys(),
            *study.design.known_keys(),
        ]
        for key in data:
            if key not in known:
                problems.add(f"unknown key. {suggest(key, known)}", str(key))
    return name, study


def _check_size(items: int, run: RunSettings, agents: int, problems: Problems) -> None:
    turns = 1 + len(run.follow_up)
    if not items:
        problems.add("these settings give no prompts. Widen them.")
    elif items * turns * run.repeats * max(agents, 1) > MAX_CALLS:
        size = f"{items:,} prompts × {run.repeats:,} repeats × {agents:,} agents"
        size += f" × {turns} turns" if turns > 1 else ""
        problems.add(f"{size} is more than the limit of {MAX_CALLS:,} calls. Split the config.")
