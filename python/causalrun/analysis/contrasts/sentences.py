"""Contrasts in plain words. A sentence claims an effect only where the adjusted p is small."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from causalrun.analysis.contrasts.blocks import CROSS, EFFORT
from causalrun.analysis.estimates import LEVEL, ROUNDING
from causalrun.report.cells import number
from causalrun.report.words import listed

CLEAR = (pl.col("p_adjusted") < LEVEL).fill_null(False)
Row = dict[str, Any]


@dataclass(frozen=True)
class Wording:
    titles: dict[str, str]
    """What each measure is called, in the order in which they are spoken of."""
    apart: list[str]
    """The columns that a sentence must name, because the contrasts have several values of them."""
    new: str
    """What the wider intervals generalise to."""

    def effects(self, factor: str, rows: pl.DataFrame) -> list[str]:
        """A sentence for each level and measure with a clear effect, or one that there is none."""
        sentences: list[str] = []
        for row, clear, tested in self._clear(rows):
            change = f"With {named(factor)} “{row['level']}” rather than “{row['baseline']}”{self.where(row)}"
            if tested == 1:
                claim = f"is {_amount(row)} for {row['agent']} ({_interval(row)})."
            else:
                counts = {"higher": (clear["difference"] > 0).sum(), "lower": (clear["difference"] < 0).sum()}
                moves = " and ".join(f"{word} for {count}" for word, count in counts.items() if count)
                case = "Of those, it moves most for" if clear.height > 1 else "That is"
                claim = f"is clearly {moves} of {tested} agents. {case} {row['agent']}: "
                claim += f"{_amount(row)} ({_interval(row)})."
            sentences.append(
                f"{change}, {self.titles[row['measure']]} {claim}{self._scope(row, first=not sentences)}"
            )
        return sentences or [self._nothing(f"Changing {named(factor)} has no clear effect on", rows)]

    def interactions(self, rows: pl.DataFrame) -> list[str]:
        sentences: list[str] = []
        for row, clear, tested in self._clear(rows):
            factors, levels, baselines = (row[key].split(CROSS) for key in ("factor", "level", "baseline"))
            who = f" for {clear.height} of {tested} agents" if tested > 1 else ""
            sentences.append(
                f"The effect of {named(factors[0])} on {self.titles[row['measure']]} depends on "
                f"{named(factors[-1])}{who}{self.where(row)}. For {row['agent']}, “{levels[0]}” less "
                f"“{baselines[0]}” is {_amount(row)} with “{levels[-1]}” than with “{baselines[-1]}” "
                f"({_interval(row)}).{self._scope(row, first=not sentences)}"
            )
        return sentences or [self._nothing("No two factors clearly interact on", rows)]

    def where(self, row: Row) -> str:
        return "".join(f", for {name} {row[name]}" for name in self.apart)

    def _clear(self, rows: pl.DataFrame) -> Iterator[tuple[Row, pl.DataFrame, int]]:
        """The clear contrasts, those of most agents first: the largest case, all, and the agents tested."""
        order = pl.col("measure").cast(pl.Enum(list(self.titles)))
        tested = rows.drop_nulls("p").sort(order, maintain_order=True)
        keys = ["factor", "level", "baseline", "measure", *self.apart]
        widest = tested.filter(CLEAR.any().over(keys)).sort(
            -CLEAR.sum().over(keys).cast(pl.Int64), maintain_order=True
        )
        for _, part in widest.group_by(keys, maintain_order=True):
            clear = part.filter(CLEAR).sort(-pl.col("difference").abs(), maintain_order=True)
            yield clear.row(0, named=True), clear, part.height

    def _nothing(self, opening: str, rows: pl.DataFrame) -> str:
        """No clear effect is not no effect, so the sentence shows how large one could still be."""
        tested = rows.drop_nulls(["p", "difference_lo"]).sort("p", -pl.col("se"), maintain_order=True)
        if tested.is_empty():
            return f"There are too few answers to test {listed(rows['factor'].unique().sort().to_list())}."
        row, several = tested.row(0, named=True), tested["measure"].n_unique() > 1
        title, low, high = self.titles[row["measure"]], row["difference_lo"], row["difference_hi"]
        if row["p"] == 1 and row["se"] < ROUNDING:
            return f"{opening} {'any measure' if several else title}: the scores are the same throughout."
        subject = "The difference" if tested.height == 1 else "The strongest sign of one"
        chance = ", which chance can explain among so many tests" * (low > ROUNDING or high < -ROUNDING)
        return (
            f"{opening} {'any measure' if several else title}. {subject} is {_size(row['difference'], row)}"
            f"{f' in {title}' * several} for {row['agent']} "
            f"(95% interval {_size(low, row)} to {_size(high, row)}){chance}."
        )

    def _scope(self, row: Row, *, first: bool) -> str:
        if row.get("difference_lo_new") is None:
            return ""
        new = self.new if first or " and " not in self.new else "new materials"
        if row["difference_lo_new"] > 0 or row["difference_hi_new"] < 0:
            return f" That direction should hold for {new} too."
        return f" Whether that holds for {new} is not settled."


def named(factor: str) -> str:
    return "reasoning effort" if factor == EFFORT else factor


def _amount(row: Row) -> str:
    return f"{_size(abs(row['difference']), row)} {'higher' if row['difference'] > 0 else 'lower'}"


def _interval(row: Row) -> str:
    """In the direction that the sentence has named."""
    ends = sorted(row[f"difference_{end}"] * (1 if row["difference"] > 0 else -1) for end in ("lo", "hi"))
    return f"95% interval {_size(ends[0], row)} to {_size(ends[1], row)}"


def _size(value: float, row: Row) -> str:
    """To the same decimals as the rest of its row."""
    largest = max(abs(row["difference_lo"]), abs(row["difference_hi"]))
    return number(value, 1 if largest >= 10 else 2 if largest >= 0.05 else 3 if largest >= 0.005 else 4)
