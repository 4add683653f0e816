"""The reasoner behind a simulated agent."""

from pathlib import Path
from typing import Any

from causalrun.core.codebook import Codebook
from causalrun.core.errors import InputError, suggest
from causalrun.core.settings import Place, check, locate
from causalrun.design.reasoners import Conditional, Reasoner, level_name
from causalrun.providers.agents import Agent
from causalrun.studies.base import Study

WHEN = "when"


def reasoner_of(
    agent: Agent, study: Study, codebook: Codebook | None, source: Path | str, place: Place
) -> Reasoner:
    """The study's reasoner that `model` names, with the agent's `parameters`. Raises InputError."""

    def refusal(problem: str, *steps: str) -> InputError:
        return InputError(f"{locate(source, (*place, *steps))}: {problem}")

    def checked(parameters: Any, *steps: str) -> Reasoner:
        if not isinstance(parameters, dict):
            raise refusal("should be a block of parameters, as in `{noise: 0.1}`.", *steps)
        reasoner = check(type(preset), usual | parameters, source, (*place, *steps))
        try:
            if codebook:
                reasoner.check(codebook)
        except InputError as error:
            raise refusal(str(error)) from None
        return reasoner

    if not study.reasoners:
        raise refusal(f"the {study.name} study has no simulated agents. Name a real provider.", "provider")
    if agent.model not in study.reasoners:
        raise refusal(f"no such simulated reasoner. {suggest(agent.model, study.reasoners)}", "model")
    preset = study.reasoners[agent.model]
    usual = preset.model_dump(exclude_unset=True) | agent.parameters
    when = usual.pop(WHEN, None)
    reasoner = checked({}, "parameters")
    if when is None or codebook is None:
        return reasoner
    if not isinstance(when, dict) or not all(isinstance(levels, dict) for levels in when.values()):
        raise refusal("write it as `{FACTOR: {LEVEL: {PARAMETER: VALUE}}}`.", "parameters", WHEN)
    changes: dict[str, dict[str, Any]] = {}
    for factor, levels in when.items():
        steps = "parameters", WHEN, str(factor)
        if factor not in codebook.columns:
            raise refusal(f"no such factor or column. {suggest(factor, codebook.columns)}", *steps)
        known = [level_name(level) for level in codebook.levels.get(factor, ())]
        changes[factor] = {level_name(level): parameters for level, parameters in levels.items()}
        for level, parameters in changes[factor].items():
            if known and level not in known:
                raise refusal(f"no such level. {suggest(level, known)}", *steps, level)
            checked(parameters, *steps, level)
    return Conditional(usual=reasoner, when=changes)
