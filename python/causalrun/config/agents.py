"""From the entries under `agents:` to their providers."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field

from causalrun.analysis.base import HUMANS
from causalrun.answers.base import AnswerType, Facts
from causalrun.config.problems import Problems
from causalrun.config.simulated import reasoner_of
from causalrun.core.codebook import Codebook
from causalrun.core.errors import InputError
from causalrun.providers import build_provider, check_agent
from causalrun.providers.agents import MAX_AGENTS, Agent, AgentEntry
from causalrun.providers.base import Provider
from causalrun.studies.base import Study


@dataclass
class Agents:
    """Checks as much as it can: what is None has a problem of its own."""

    problems: Problems
    variables: Mapping[str, str] = field(repr=False)
    study: Study | None
    codebook: Codebook | None
    reader: AnswerType | None
    _: KW_ONLY
    need_keys: bool
    _entries: dict[str, tuple[int, Agent]] = field(default_factory=dict)

    def providers(self, entries: object, *, budget: bool) -> list[Provider]:
        if not entries or not isinstance(entries, list):
            self.problems.add("list at least one, each starting with a dash: `- provider: ...`.", "agents")
            return []
        found = []
        for index, data in enumerate(entries):
            entry = self.problems.check(AgentEntry, data, "agents", index)
            for agent in entry.expand() if entry else _sound_part(data):
                self._check_name(agent, index)
                if len(self._entries) > MAX_AGENTS:
                    self.problems.add(f"more than the limit of {MAX_AGENTS:,}. Split the config.", "agents")
                    return []
                if provider := self._provider(agent, index):
                    found.append(provider)
                    if budget:
                        self._check_budget(provider, index)
        if budget and found and not any(provider.paid or provider.tariff for provider in found):
            self.problems.add(
                "simulated agents are free. Give one a `price` to try it, or remove it.", "budget"
            )
        return found

    def check_answers(self, facts: Callable[[], Facts]) -> None:
        """Token probabilities and constraints need an answer with few options. `facts` are any item's."""
        for setting in ("logprobs", "constrain"):
            places = [index for index, agent in self._entries.values() if getattr(agent, setting)]
            for index in places if places and self.reader and not self.reader.options(facts()) else ():
                problem = (
                    "only yes-no and choice answers allow it, since a rating is several tokens. Remove it."
                )
                self.problems.add(problem, "agents", index, setting)

    def _check_name(self, agent: Agent, index: int) -> None:
        if agent.name in self._entries:
            first = f"agents[{self._entries[agent.name][0]}]"
            self.problems.add(
                f'duplicate agent: "{agent.name}" is also {first}. Give it its own `name`.', "agents", index
            )
        elif agent.name.lower() == HUMANS:
            self.problems.add(
                f'"{HUMANS}" is the name of the baseline. Choose another.', "agents", index, "name"
            )
        self._entries.setdefault(agent.name, (index, agent))

    def _provider(self, agent: Agent, index: int) -> Provider | None:
        for setting, problem in check_agent(agent, self.variables, need_key=self.need_keys):
            self.problems.add(problem, "agents", index, setting)
        reasoner = None
        if agent.simulated and (study := self.study):
            source, place = self.problems.source, ("agents", index)
            reasoner = self.problems.attempt(lambda: reasoner_of(agent, study, self.codebook, source, place))
        if reasoner and self.reader:
            reasoner.using(self.reader)
        try:
            return build_provider(agent, self.variables, reasoner)
        except InputError:  # `check_agent` has said why.
            return None

    def _check_budget(self, provider: Provider, index: int) -> None:
        if provider.paid and not provider.tariff:
            remedy = "Add `price: {input: ..., output: ...}`, in US dollars per million tokens."
            problem = f'a budget needs it, and that of "{provider.agent.model}" is unknown. {remedy}'
            self.problems.add(problem, "agents", index, "price")
        if provider.tariff and provider.tariff.ceiling(0, 1) and not provider.agent.max_tokens:
            problem = "a budget needs it, to bound what one call can cost. Add it."
            self.problems.add(problem, "agents", index, "max_tokens")


def _sound_part(data: object) -> list[Agent]:
    """A faulty entry without its faulty keys, so that its other problems are found in the same go."""
    if not isinstance(data, dict):
        return []
    needed = {key: data.get(key) for key in ("provider", "model")}
    kept = {key: value for key, value in data.items() if AgentEntry.accepts(needed | {key: value})}
    return AgentEntry.model_validate(kept).expand() if AgentEntry.accepts(kept) else []
