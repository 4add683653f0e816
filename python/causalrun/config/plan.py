"""A config, checked as a whole before anything is sent."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from causalrun import providers
from causalrun.analysis.base import HUMANS, Options
from causalrun.answers.base import AnswerType
from causalrun.config.keys import key_problem, read_variables
from causalrun.config.run import MAX_CALLS, RunSettings
from causalrun.config.simulated import reasoner_of
from causalrun.core import plugins
from causalrun.core.codebook import Codebook
from causalrun.core.errors import InputError, suggest
from causalrun.core.items import Fact, Item
from causalrun.core.settings import Place, Settings, check, listed, locate
from causalrun.core.yaml import read_yaml
from causalrun.design import crossing
from causalrun.design.base import Design
from causalrun.design.reasoners import Reasoner
from causalrun.providers import simulated
from causalrun.providers.agents import MAX_AGENTS, Agent, AgentEntry
from causalrun.providers.prices import Tariff, tariff
from causalrun.studies.base import Study

T = TypeVar("T")
S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Member:
    """An agent, with what it needs to run."""

    agent: Agent
    tariff: Tariff | None
    reasoner: Reasoner | None
    key: str | None = field(repr=False)


@dataclass(frozen=True)
class Plan:
    name: str
    """The study's."""
    study: Study
    run: RunSettings
    design: Design
    options: Options
    codebook: Codebook
    count: int
    """How many items there are."""
    members: list[Member]

    def items(self) -> Iterator[Item]:
        return crossing.items(self.design, self.run.seed)

    @property
    def reader(self) -> AnswerType:
        return self.study.reader(self.codebook, self.options)

    @property
    def cautions(self) -> Iterator[str]:
        """What the user should know before anything is sent."""
        yield from self.design.cautions(self.run.seed)
        for name, cells in self.codebook.inert.items():
            yield (
                f"The factor {name} changes no prompt with {self._common(cells)}. "
                "Those prompts are asked again at each of its levels, and are left out of its contrasts."
            )
        for member in self.members:
            for caution in () if member.reasoner else providers.cautions(member.agent):
                yield f"{member.agent.name}: {caution}"

    def _common(self, cells: list[dict[str, Fact]]) -> str:
        """Some cells in words, by the factors whose levels set them apart from the rest."""
        levels = {name: list(dict.fromkeys(cell[name] for cell in cells)) for name in cells[0]}
        some = {name: found for name, found in levels.items() if found != self.codebook.factors[name]}
        return " and ".join(
            f"{name} {' or '.join(map(str, found))}" for name, found in (some or levels).items()
        )


def load_plan(config: Path | Mapping[str, Any], *, need_keys: bool = True) -> Plan:
    """Raises InputError with every problem that can be found."""
    if isinstance(config, Path):
        return _Loader(read_yaml(config), config, need_keys).load()
    return _Loader(config, "config", need_keys).load()


class _Loader:
    def __init__(self, data: Mapping[str, Any], source: Path | str, need_keys: bool) -> None:
        self._data, self._source, self._need_keys = data, source, need_keys
        self._folder = source.parent if isinstance(source, Path) else Path()
        self._variables = read_variables(self._folder)
        self._problems: dict[str, None] = {}

    def load(self) -> Plan:
        self._load_plugins()
        name = plugins.name_of("studies", self._data.get("study"))
        study: Study | None = None
        if name is None:
            self._report(("study",), f"missing. {suggest(name, plugins.names('studies'))}")
        else:
            study = self._attempt(lambda: plugins.find("studies", name), ("study",))
        run = self._check(RunSettings, self._keys_of(RunSettings))
        design, options = self._settings(study) if study else (None, None)
        count = design and self._attempt(lambda: crossing.count(design))
        members_of: tuple[Study, Codebook, AnswerType] | None = None
        if study and design and count and count <= MAX_CALLS:
            seed, turns = (run.seed, 1 + len(run.follow_up)) if run else (0, 1)
            codebook = self._attempt(lambda: crossing.codebook(design, seed, turns), ())
            reader = codebook and options and self._attempt(lambda: study.reader(codebook, options))
            if codebook and reader:
                members_of = study, codebook, reader
                self._first = self._attempt(lambda: next(crossing.items(design, seed)))

        members = list(self._members(study, members_of, budget=self._data.get("budget") is not None))
        if (
            run
            and run.budget is not None
            and members
            and all(m.agent.simulated and not m.tariff for m in members)
        ):
            self._report(
                ("budget",), "simulated agents are free. Give one a `price` to try it, or remove it."
            )
        if run and count is not None:
            self._check_size(count, run, len(members))
        if self._problems:
            raise InputError(*self._problems)
        assert study and run and design and options and members_of and count
        return Plan(name, study, run, design, options, members_of[1], count, members)

    def _load_plugins(self) -> None:
        """Nothing else can be checked without them, so a broken one stops the check."""
        given: Any = listed(self._data.get("plugins") or [])
        try:
            plugins.load(
                self._folder / Path(entry).expanduser() if isinstance(entry, str | Path) else entry
                for entry in given
            )
        except InputError as error:
            raise InputError(f"{locate(self._source, ('plugins',))}: {error}") from error

    def _settings(self, study: Study) -> tuple[Design | None, Options | None]:
        known = [
            "study",
            "plugins",
            "agents",
            "analysis",
            *RunSettings.known_keys(),
            *study.design.known_keys(),
        ]
        for key in self._data:
            if key not in known:
                self._report((str(key),), f"unknown key. {suggest(key, known)}")
        analysis = self._data.get("analysis")
        design = self._check(study.design, self._keys_of(study.design))
        options = self._check(study.options, {} if analysis is None else analysis, ("analysis",))
        if options:
            self._attempt(options.check)
        return design, options

    def _members(self, study: Study | None, known: Any, *, budget: bool) -> Iterator[Member]:
        entries = self._data.get("agents")
        if not entries or not isinstance(entries, list):
            self._report(("agents",), "list at least one, each starting with a dash: `- provider: ...`.")
            return
        places: dict[str, int] = {}
        for index, data in enumerate(entries):
            place: Place = ("agents", index)
            entry = self._check(AgentEntry, data, place)
            for agent in entry.expand() if entry else self._sound_part(data):
                if agent.name in places:
                    first = f"agents[{places[agent.name]}]"
                    self._report(
                        place, f'duplicate agent: "{agent.name}" is also {first}. Give it its own `name`.'
                    )
                elif agent.name.lower() == HUMANS:
                    self._report((*place, "name"), f'"{HUMANS}" is the name of the baseline. Choose another.')
                places.setdefault(agent.name, index)
                if len(places) > MAX_AGENTS:
                    self._report(("agents",), f"more than the limit of {MAX_AGENTS:,}. Split the config.")
                    return
                yield self._member(agent, place, study, known, budget)

    def _sound_part(self, data: object) -> list[Agent]:
        """A faulty entry without its faulty keys, so that its other problems are found in the same go."""
        if not isinstance(data, dict):
            return []
        needed = {key: data.get(key) for key in ("provider", "model")}
        kept = {key: value for key, value in data.items() if AgentEntry.accepts(needed | {key: value})}
        return AgentEntry.model_validate(kept).expand() if AgentEntry.accepts(kept) else []

    def _member(self, agent: Agent, place: Place, study: Study | None, known: Any, budget: bool) -> Member:
        for setting, problem in (simulated if agent.simulated else providers).problems(agent):
            self._report((*place, setting), problem)
        reasoner = None
        if agent.simulated and study:
            reasoner = self._attempt(
                lambda: reasoner_of(agent, study, known and known[1], self._source, place)
            )
        if reasoner and known:
            reasoner.using(known[2])

        variable = None if agent.simulated else providers.key_variable(agent)
        key = self._variables.get(variable) if variable else None
        if variable and self._need_keys and (trouble := key_problem(variable, key)):
            self._report((*place, "api_key_env"), trouble)

        price = tariff(agent)
        if budget and not price and not agent.simulated:
            remedy = "Add `price: {input: ..., output: ...}`, in US dollars per million tokens."
            self._report(
                (*place, "price"), f'a budget needs it, and that of "{agent.model}" is unknown. {remedy}'
            )
        if budget and price and price.ceiling(0, 1) and not agent.max_tokens:
            self._report(
                (*place, "max_tokens"), "a budget needs it, to bound what one call can cost. Add it."
            )
        return Member(agent, price, reasoner, key)

    def _check_size(self, items: int, run: RunSettings, agents: int) -> None:
        turns = 1 + len(run.follow_up)
        if not items:
            self._report((), "these settings give no prompts. Widen them.")
        elif items * turns * run.repeats * max(agents, 1) > MAX_CALLS:
            size = f"{items:,} prompts × {run.repeats:,} repeats × {agents:,} agents"
            size += f" × {turns} turns" if turns > 1 else ""
            self._report((), f"{size} is more than the limit of {MAX_CALLS:,} calls. Split the config.")

    def _keys_of(self, schema: type[Settings]) -> dict[str, Any]:
        return {key: value for key, value in self._data.items() if key in schema.known_keys()}

    def _check(self, schema: type[S], data: object, place: Place = ()) -> S | None:
        return self._attempt(lambda: check(schema, data, self._source, place))

    def _attempt(self, step: Callable[[], T], place: Place | None = None) -> T | None:
        """`place` is for a step whose problems do not name their own."""
        try:
            return step()
        except InputError as error:
            prefix = "" if place is None else f"{locate(self._source, place)}: "
            self._problems |= dict.fromkeys(prefix + problem for problem in error.problems)
            return None

    def _report(self, place: Place, problem: str) -> None:
        self._problems[f"{locate(self._source, place)}: {problem}"] = None
