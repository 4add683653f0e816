"""A user's table once it is read: its cells as text or numbers, and errors that name a row."""

from dataclasses import dataclass, replace

import orjson
import polars as pl

from causalrun.core.errors import InputError

MISSING = ("NA", "N/A", "n/a", "#N/A", "#NV", "NaN", "nan", "<NA>", "NULL", "null")
"""How R, pandas, spreadsheets and databases write a missing value."""

_ROWS_NAMED = 5
_NO_NUMBER = [*map(str.lower, MISSING), "none"]


@dataclass(frozen=True)
class Table:
    name: str
    frame: pl.DataFrame
    """The columns found, under the names asked for. Text is stripped, and blanks are null."""
    rows: pl.Series
    """Each row's number as its author sees it."""
    point_may_group: bool = False
    """Files with semicolons come from places where 1.234 can be a whole number."""
    tool: str = ""
    """The program that wrote the file, if it is one whose layout we know."""

    def filter(self, kept: pl.Expr | pl.Series) -> "Table":
        mask = self.frame.with_columns(_kept=kept)["_kept"]
        return (
            self
            if mask.all(ignore_nulls=False)
            else replace(self, frame=self.frame.filter(mask), rows=self.rows.filter(mask))
        )

    def text(self, column: str) -> pl.Series:
        """A column as text, all null if the table lacks it."""
        if column not in self.frame.columns:
            return pl.repeat(None, self.frame.height, dtype=pl.String, eager=True).alias(column)
        values = self.frame[column]
        if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object, pl.Duration):
            raise InputError(f'{self.name}: column "{column}" holds {values.dtype}. Give one value a cell.')
        if values.dtype.is_float():
            return values.alias("").fill_nan(None).cast(pl.String).str.strip_suffix(".0").alias(column)
        return values.cast(pl.String)

    def given(self, column: str) -> pl.Series:
        """A column as text, in which the spellings of `MISSING` are null too."""
        cells = self.text(column)
        return cells.set(cells.is_in(MISSING).fill_null(False), None)

    def numbers(self, column: str, *, within: tuple[float, float] | None = None, unit: str = "") -> pl.Series:
        """A column as finite floats, with decimal points or commas. Blanks and NA are null.

        Values may end in `unit`, and must lie `within` the bounds, which also settle what 1,234 means.
        Without that unit, percentages are shares of 1.
        """
        if column in self.frame.columns and self.frame[column].dtype.is_numeric():
            values = self.frame[column].cast(pl.Float64).fill_nan(None)
        else:
            values = self._parse(column, within, unit)
        self.refuse(column, values.is_infinite(), "is not finite. Give a number.")
        if within:
            low, high = within
            self.refuse(column, ~values.is_between(low, high), f"is out of range. Give {low:g} to {high:g}.")
        return values

    def refuse(self, column: str, wrong: pl.Series, cause: str) -> None:
        """Raises InputError for the rows where `wrong` is true, if any. `cause` follows the value."""
        places = wrong.arg_true()
        if places.is_empty():
            return
        values = self.text(column)
        problems = []
        for place in places.head(_ROWS_NAMED):
            found = "(blank)" if values[place] is None else orjson.dumps(values[place][:60]).decode()
            problems.append(f"{self.name}, row {self.rows[place]}: {column} {found} {cause}")
        if len(places) > _ROWS_NAMED:
            problems.append(f"{self.name}: {len(places):,} rows in all have this problem.")
        raise InputError(*problems)

    def _parse(self, column: str, within: tuple[float, float] | None, unit: str) -> pl.Series:
        cells = self.text(column)
        # Each spelling is read once: a million judgments have a few hundred.
        spellings = cells.drop_nulls().unique()
        spellings = spellings.filter(~spellings.str.to_lowercase().is_in(_NO_NUMBER))
        text = spellings.str.strip_suffix(unit).str.replace("−", "-", literal=True)
        if text.str.ends_with("%").all() or within == (0, 1):
            text = text.str.replace(r"\s*%$", "e-2")
        point, comma = _decimals(text, ".", ","), _decimals(text, ",", ".")

        def refuse(wrong: pl.Series, cause: str) -> None:
            self.refuse(column, cells.is_in(spellings.filter(wrong).implode()), cause)

        refuse(point.is_null() & comma.is_null(), "is not a number. Correct it, or leave the cell empty.")
        if point.has_nulls() and comma.has_nulls():
            rarer = min(point, comma, key=lambda values: -values.null_count()).is_not_null()
            refuse(
                rarer & (point.is_null() | comma.is_null()),
                "has another decimal mark than other rows. Use points or commas throughout.",
            )
        readings = [values for values in (point, comma) if not values.has_nulls()]
        if not self.point_may_group and not text.str.contains(",", literal=True).any():
            readings = readings[:1]
        if within and len(readings) == 2:
            readings = [values for values in readings if values.is_between(*within).all()] or readings[:1]
        refuse(
            readings[0] != readings[-1],
            "may have a decimal mark or a thousands separator. Remove the separator, or add a final 0.",
        )
        if spellings.is_empty():
            return pl.repeat(None, len(cells), dtype=pl.Float64, eager=True).alias(column)
        return cells.replace_strict(spellings, readings[0], default=None, return_dtype=pl.Float64)


def name_keys(names: pl.Series) -> pl.Series:
    """Equal for names that differ only in case, spacing, a final full stop or how letters are encoded."""
    return names.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_suffix(".")


def _decimals(text: pl.Series, mark: str, group: str) -> pl.Series:
    """The numbers under one convention, null where the text does not follow it."""
    text = text.str.strip_chars()
    groups = f"[{group} '’\u00a0\u202f]"
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}({groups}[0-9]{{3}})+)"
    follows = text.str.contains(f"^[-+]?({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][-+]?[0-9]+)?$")
    plain = text.str.replace_all(groups, "").str.replace(mark, ".", literal=True)
    return plain.cast(pl.Float64, strict=False).set(~follows, None)
