"""The studies. Each is a folder whose `STUDY` answers the questions in `base.py`."""

from importlib import import_module
from typing import Any

from causalrun.studies.base import Study

NAMES = ("collider", "chains", "discovery", "strength", "switching")


def find_study(name: str) -> Study[Any, Any]:
    study: Study[Any, Any] = import_module(f"{__name__}.{name}").STUDY
    return study
