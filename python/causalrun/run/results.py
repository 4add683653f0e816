"""What a run or an analysis gives back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from causalrun.core.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from causalrun.report.blocks import Table

JUDGMENTS = "judgments.parquet"


@dataclass(frozen=True)
class Results:
    """What `batch` and `analyze` return. In a notebook it shows the findings and the summary table.

    Examples
    --------
    >>> import causalrun
    >>> config = {"study": "chains", "lengths": 3, "agents": [{"provider": "simulated", "model": "tracer"}]}
    >>> results = causalrun.batch(config, out="runs/traced", quiet=True)
    >>> results.complete, results.metrics["accuracy"].item(), results.report.name
    (True, 1.0, 'report.html')
    """

    folder: Path
    frames: Mapping[str, pl.DataFrame] = field(default_factory=dict, repr=False)
    """Every table of the analysis, by the name of its files in the folder."""
    summary: Table | None = field(default=None, repr=False)
    left: int = 0
    """The calls that the next `batch` would make."""
    stops: Mapping[str, str] = field(default_factory=dict)
    """Why agents stopped early, and what to do, by agent."""
    findings: Sequence[str] = field(default=(), repr=False)
    """The sentences that open the report."""
    useless: Mapping[str, float] = field(default_factory=dict)
    """For each finished agent that has no answer in over a fifth of its rows, that share."""

    @property
    def complete(self) -> bool:
        return not self.left

    @property
    def judgments(self) -> pl.DataFrame:
        import polars as pl

        return pl.read_parquet(self.folder / JUDGMENTS, glob=False)

    @property
    def metrics(self) -> pl.DataFrame:
        if "metrics" not in self.frames:
            raise InputError(f"{self.folder}: not analysed. Pass this folder to `causalrun.analyze`.")
        return self.frames["metrics"]

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def _repr_html_(self) -> str:
        from causalrun.report.notebook import as_html

        note = f"The report is {self.report}." if self.summary else f"The run is in {self.folder}."
        stops = (f"{agent} stopped: {reason}" for agent, reason in self.stops.items())
        left = [f"{self.left:,} calls are left."] * bool(self.left)
        return as_html([*left, *stops, *self.findings], self.summary, note)
