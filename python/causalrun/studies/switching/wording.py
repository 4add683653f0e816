"""A puzzle as a prompt."""

from collections.abc import Iterator
from itertools import islice, product
from random import Random

import numpy as np

from causalrun.core.items import Fact, Item
from causalrun.studies.switching.design import CHOICES, Design, Kind, Question
from causalrun.studies.switching.systems import Puzzle, feeds, puzzles

_ROLES = ("input", "gate", "dial", "near", "far", "outcome")
# Nothing that people know about these places says which reading opens which link, or when.
_STORIES = {
    "A greenhouse controller": "heater setting, soil warmth, vent opening, tank flow, well flow, spray rate",
    "A factory's planner": "order intake, workload, crew size, north line speed, south line speed, output",
    "A harbour office": "arrival count, quay pressure, tide mark, rail supply, road supply, loading rate",
    "A power station": "fuel feed, boiler heat, valve position, wind supply, solar supply, export level",
}
_NONSENSE = ("brem", "dulk", "fesk", "glor", "jent", "kwib", "morv", "nusp", "plin", "rask", "tolb", "vemp")
_GATES = {
    "load": "{gate} equals that day's {input} plus the number of the day",
    "store": "{gate} equals its value on the day before, plus that day's {input}, minus {drain}",
    "echo": "{gate} equals that day's {input} plus the {input} of the day before",
}
_PAST = {
    "load": "It is day {day}.",
    "store": "Yesterday the {gate} was {gate_before}.",
    "echo": "Yesterday the {input} was {input_before}.",
}
_LINK = (
    "The link from one quantity to another is active on a day if some change to the first on that day, "
    "with the other quantities held still, would change the value that the rules give the second."
)


def items(design: Design, seed: int) -> Iterator[Item]:
    for kind, question in product(design.systems, design.questions):
        for number, twins in enumerate(islice(puzzles(kind, question, seed), design.instances)):
            pair = f"{kind}/{question}/{number}"
            for content, puzzle in product(design.conditions.content, twins):
                text, options = _describe(kind, question, puzzle, content)
                links = "switching" if puzzle.switching else "fixed"
                facts: dict[str, Fact] = {
                    "content": content,
                    "system": kind,
                    "question": question,
                    "links": links,
                    "pair": pair,
                    "option_a": options[0],
                    "option_b": options[1],
                    "by_graph": puzzle.by_graph,
                    "gold": puzzle.gold,
                }
                for style in design.conditions.style:
                    prompt = f"{text}\n\n{design.closing(_instruction(question, style), style)}"
                    yield Item(f"{content}/{style}/{pair}/{links}", prompt, {"style": style, **facts})


def _instruction(question: Question, style: str) -> str:
    words = "A or B" if question in CHOICES else "yes or no"
    if style == "direct":
        return f"Reply with only {words}."
    return f'Reason step by step. Then end with a line that has "Final answer:" followed by {words}.'


def _describe(kind: Kind, question: Question, puzzle: Puzzle, content: str) -> tuple[str, list[str | None]]:
    """The text, and the names that options A and B stand for, if they are names."""
    n, random = puzzle.numbers, Random(puzzle.numbers["wording"])
    # Twins, and the two contents, make the same draws, so that they differ in nothing else.
    (keeper, story), nonsense = random.choice(list(_STORIES.items())), random.sample(_NONSENSE, len(_ROLES))
    sources, switches = random.sample(["near", "far"], 2), random.sample(["gate", "dial"], 2)
    names = dict(zip(_ROLES, story.split(", ") if content == "story" else nonsense, strict=True))
    names["near"], names["far"] = random.sample([names["near"], names["far"]], 2)
    limits, outside = {"gate": n["limit"], "dial": n["dial_limit"]}, ["input", "dial", *sources]
    rules = [
        f"Each day, the {_GATES[kind].format_map(n | names)}.",
        *(
            f"The {names[role]} is high when it is above {limits[role]}, and low otherwise."
            for role in switches
        ),
        *_cases(n, names, sources, switches),
        f"The {_listed([names[role] for role in outside])} are set from outside, "
        "and stay as they are unless changed.",
    ]
    today = _listed([f"the {names[role]} is {n[role]}" for role in outside])
    parts = [
        f"{keeper if content == 'story' else 'A system'} tracks six quantities, day by day. "
        "These are all its rules:",
        "\n".join(f"- {rule}" for rule in rules),
        f"{_PAST[kind].format_map(n | names)} Today {today}.",
        _LINK,
        _ask(question, puzzle, names),
    ]
    return "\n\n".join(parts), [names[role] if question == "decider" else None for role in puzzle.candidates]


def _cases(
    n: dict[str, int], names: dict[str, str], sources: list[str], switches: list[str]
) -> Iterator[str]:
    """The outcome's equation, read off the model for each mix of high and low."""
    first, second = switches
    high = {first: np.array([True, True, False, False]), second: np.array([True, False, True, False])}
    near, far, offsets = feeds(
        {name: np.asarray(value) for name, value in n.items()}, high["gate"], high["dial"]
    )
    for case, offset in enumerate(offsets):
        when = " and ".join(
            f"the {names[role]} is {'high' if high[role][case] else 'low'}" for role in switches
        )
        terms = [f"the {names[role]}" for role in sources if {"near": near, "far": far}[role][case]]
        yield f"On a day when {when}, the {names['outcome']} equals {' plus '.join([*terms, str(offset)])}."


def _ask(question: Question, puzzle: Puzzle, names: dict[str, str]) -> str:
    link = f"the link from the {names[puzzle.source]} to the {names['outcome']}"
    if question == "active":
        return f"Is {link} active today?"
    if question == "intervention":
        change = f"Tomorrow we set the {names['input']} to {puzzle.plans[0][1][0]}, and touch nothing else."
        return f"{change} Will {link} be active tomorrow?"
    if question == "decider":
        asked = (
            f"decides whether {link} is active"
            if puzzle.switching
            else f"has an active link to the {names['outcome']}"
        )
        first, second = (names[role] for role in puzzle.candidates)
        return f"Which of these {asked}?\nA: the {first}\nB: the {second}"
    first, second = (
        f"set the {names[role]} to {', then '.join(map(str, values))}" for role, values in puzzle.plans
    )
    return (
        "A plan sets one quantity on each of the next three days, starting tomorrow, in place of any rule "
        f"for it. Which plan keeps {link} inactive on all three days?\nA: {first}\nB: {second}"
    )


def _listed(parts: list[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}"
