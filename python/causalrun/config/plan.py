"""A config, checked as a whole before anything is sent."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from causalrun import providers
from causalrun.config.keys import key_problem, read_variables
from causalrun.config.run import MAX_CALLS, RunSettings
from causalrun.core.errors import InputError, suggest
from causalrun.core.settings import Place, Settings, check, locate
from causalrun.core.yaml import read_yaml
from causalrun.providers import simulated
from causalrun.providers.agents import MAX_AGENTS, Agent, AgentEntry
from causalrun.providers.prices import Tariff, tariff
from causalrun.studies import NAMES, find_study
from causalrun.studies.base import HUMANS, Reasoner, Study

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
    study: Study[Any, Any]
    run: RunSettings
    design: Settings
    options: Settings
    members: list[Member]

    @property
    def cautions(self) -> list[str]:
        remote = (member.agent for member in self.members if not member.reasoner)
        return [f"{agent.name}: {caution}" for agent in remote for caution in providers.cautions(agent)]


def load_plan(config: Path | Mapping[str, Any], *, need_keys: bool = True) -> Plan:
    """Raises InputError with every problem that can be found."""
    if isinstance(config, Path):
        return _Loader(read_yaml(config), config, need_keys).load()
    return _Loader(config, "config", need_keys).load()


class _Loader:
    def __init__(self, data: Mapping[str, Any], source: Path | str, need_keys: bool) -> None:
        self._data, self._source, self._need_keys = data, source, need_keys
        self._variables = read_variables(source.parent if isinstance(source, Path) else Path())
        self._problems: dict[str, None] = {}

    def load(self) -> Plan:
        name = self._data.get("study")
        study = find_study(name) if name in NAMES else None
        run = self._check(RunSettings, self._keys_of(RunSettings))
        design = options = count = None
        if study:
            known = ["study", "agents", "analysis", *RunSettings.model_fields, *study.design.model_fields]
            for key in self._data:
                if key not in known:
                    self._report((str(key),), f"unknown key. {suggest(key, known)}")
            design = self._check(study.design, self._keys_of(study.design))
            analysis = self._data.get("analysis")
            options = self._check(study.options, {} if analysis is None else analysis, ("analysis",))
            count = design and self._attempt(lambda: study.count(design))
            if options:
                self._attempt(lambda: study.check(options))
        else:
            self._report(
                ("study",), f"{'missing' if name is None else 'unknown study'}. {suggest(name, NAMES)}"
            )

        members = list(self._members(study, budget=self._data.get("budget") is not None))
        if run and run.budget is not None and members and all(m.reasoner and not m.tariff for m in members):
            self._report(
                ("budget",), "simulated agents are free. Give one a `price` to try it, or remove it."
            )
        if run and count is not None:
            self._check_size(count, run.repeats, len(members))
        if self._problems:
            raise InputError(*self._problems)
        assert name and study and run and design and options
        return Plan(name, study, run, design, options, members)

    def _members(self, study: Study[Any, Any] | None, *, budget: bool) -> Iterator[Member]:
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
                yield self._member(agent, place, study, budget)

    def _sound_part(self, data: object) -> list[Agent]:
        """A faulty entry without its faulty keys, so that its other problems are found in the same go."""
        if not isinstance(data, dict):
            return []
        needed = {key: data.get(key) for key in ("provider", "model")}
        kept = {key: value for key, value in data.items() if AgentEntry.accepts(needed | {key: value})}
        return AgentEntry.model_validate(kept).expand() if AgentEntry.accepts(kept) else []

    def _member(self, agent: Agent, place: Place, study: Study[Any, Any] | None, budget: bool) -> Member:
        for setting, problem in (simulated if agent.simulated else providers).problems(agent):
            self._report((*place, setting), problem)
        reasoner = self._reasoner(agent, place, study) if agent.simulated and study else None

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

    def _reasoner(self, agent: Agent, place: Place, study: Study[Any, Any]) -> Reasoner | None:
        preset = study.reasoners.get(agent.model)
        if preset is None:
            self._report(
                (*place, "model"), f"no such simulated reasoner. {suggest(agent.model, study.reasoners)}"
            )
            return None
        given = preset.model_dump(exclude_unset=True) | agent.parameters
        return self._check(type(preset), given, (*place, "parameters"))

    def _check_size(self, items: int, repeats: int, agents: int) -> None:
        if not items:
            self._report((), "these settings give no prompts. Widen them.")
        elif items * repeats * agents > MAX_CALLS:
            size = f"{items:,} prompts × {repeats:,} repeats × {agents:,} agents"
            self._report((), f"{size} is more than the limit of {MAX_CALLS:,} calls. Split the config.")

    def _keys_of(self, schema: type[Settings]) -> dict[str, Any]:
        return {key: value for key, value in self._data.items() if key in schema.model_fields}

    def _check(self, schema: type[S], data: object, place: Place = ()) -> S | None:
        return self._attempt(lambda: check(schema, data, self._source, place))

    def _attempt(self, step: Callable[[], T]) -> T | None:
        try:
            return step()
        except InputError as error:
            self._problems |= dict.fromkeys(error.problems)
            return None

    def _report(self, place: Place, problem: str) -> None:
        self._problems[f"{locate(self._source, place)}: {problem}"] = None
