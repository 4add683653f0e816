"""Where the authors' repository, github.com/hmd101/causAIign, keeps things, and what its names mean."""

import re
from pathlib import Path

from causalrun.core.errors import InputError
from causalrun.studies.collider.tasks import QUERIES

STYLES = {
    "numeric": "direct",
    "single_numeric_response": "direct",
    "numeric-conf": "confidence",
    "cot": "cot",
}
"""Our name for each `prompt_category`, in lower case."""

ID_ORDER = tuple(sorted(QUERIES, key=lambda query: query.task.letter))
"""Ids start at 1 and run through these queries for one story variant after another."""


def find(folder: Path, part: str) -> Path | None:
    """A part of the data, given the repository, its `data` folder or that part itself."""
    candidates = (folder / part, folder / "data" / part, folder)
    return next((path for path in candidates if path.match(part) and path.is_dir()), None)


def trial_files(folder: Path) -> list[Path]:
    trials = find(folder, "raw/human/rw17")
    names = ("rw17_collider_ce.csv", "rw17_fork_cc.csv")
    return [trials / name for name in names if trials and (trials / name).is_file()]


def condition_of(experiment: str, file: Path) -> str:
    """The experiment with the version of its prompts, which only the file's name records."""
    version = re.match(r"_?([0-9]+)_", file.name)
    if version is None:
        raise InputError(f"{file}: the name should start with the prompts' version, as in 2_. Rename it.")
    return f"{experiment}-v{version[1]}"


def factors_of(condition: str) -> tuple[str, str]:
    """The content and the load."""
    return (
        "abstract" if "abstract" in condition else "story",
        "overloaded" if "overloaded" in condition else "plain",
    )
