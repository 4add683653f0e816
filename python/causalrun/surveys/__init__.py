"""The same experiment for people: as files for Qualtrics, and as a page of our own."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from causalrun.config.plan import load_plan
from causalrun.core.errors import InputError
from causalrun.surveys.design import design_of
from causalrun.surveys.folder import Survey


def survey(
    config: str | PathLike[str] | Mapping[str, Any], *, out: str | PathLike[str] | None = None
) -> Survey:
    """Words a config's items for people, deals them into lists, and writes the files for Qualtrics.

    Parameters
    ----------
    config : path or dict
        A YAML file, or a dict with the same keys. It needs a `survey:` block, and no agents or keys.
    out : path, optional
        The survey's folder. The default is `surveys/NAME` beside the file, so a dict needs one.

    Returns
    -------
    Survey
        It has `folder`, `items` and `participants()`. `async with survey.serving() as address` hosts it.

    Examples
    --------
    >>> import causalrun
    >>> config = {"study": "strength", "survey": {"consent": "Our consent form."}}
    >>> causalrun.survey(config, out="surveys/strength").items["survey_list"].to_list()
    [1, 1, 1, 2, 2, 2, 3, 3, 3]
    """
    source = config if isinstance(config, Mapping) else Path(config)
    if out is None:
        if not isinstance(source, Path):
            raise InputError("out: a config that is no file needs it. Name a folder for the survey.")
        out = source.parent / "surveys" / source.stem
    return Survey(design_of(load_plan(source, for_people=True)), Path(out))
