"""The top-level keys that every study's config has."""

from typing import Annotated, Literal

from pydantic import Field

from causalrun.core.settings import Count, Number, Settings, Whole

MAX_CALLS = 20_000_000


class RunSettings(Settings):
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    repeats: Count = 1
    budget: Annotated[Number, Field(ge=0)] | None = None
    """US dollars, for everything in the run folder."""
    sweep: Literal["daily", "weekly", "monthly"] | None = None
    """Gives each such period a run folder of its own."""
