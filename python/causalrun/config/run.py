"""The top-level keys that every study's config has."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from causalrun.core.settings import Count, Number, Settings, Whole, listed

MAX_CALLS = 20_000_000
MAX_FOLLOW_UPS = 20

Message = Annotated[str, Field(min_length=1, max_length=100_000)]


class RunSettings(Settings):
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    repeats: Count = 1
    budget: Annotated[Number, Field(ge=0)] | None = None
    """US dollars, for everything in the run folder."""
    follow_up: Annotated[list[Message], Field(max_length=MAX_FOLLOW_UPS), BeforeValidator(listed)] = Field(
        default_factory=list
    )
    """Messages sent one after another, each with the agent's own earlier replies."""
    clarify: bool = False
    """Whether to ask once more, for the answer alone, after a reply that cannot be read."""
    sweep: Literal["daily", "weekly", "monthly"] | None = None
    """Gives each such period a run folder of its own."""
