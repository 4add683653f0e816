"""For the study's report, until it leaves contrasts to `analysis/`."""

from typing import Any

FACTORS: tuple[Any, ...] = ()
EFFORT = "reasoning effort"
