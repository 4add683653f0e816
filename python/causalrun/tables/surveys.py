"""The folder of a survey that causalrun wrote: its items, the page's answers, and Qualtrics exports."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from causalrun.core.codebook import Codebook
from causalrun.core.errors import InputError
from causalrun.tables.exports import FINISHED, table_files
from causalrun.tables.participants import PASSED
from causalrun.tables.table import Table, name_keys

MANIFEST, ANSWERS, ITEMS = "survey.json", "answers.jsonl", "items.parquet"
MEANT = "_meant"
"""The judgment that the button in a cell stands for."""


def is_survey(source: object) -> bool:
    return isinstance(source, Path) and (source / MANIFEST).is_file() and (source / ITEMS).is_file()


@dataclass(frozen=True)
class SurveyFolder:
    path: Path

    @cached_property
    def manifest(self) -> Mapping[str, Any]:
        try:
            found: Mapping[str, Any] = json.loads((self.path / MANIFEST).read_bytes())
            if found["format"] == 1:
                return found
        except (ValueError, LookupError, TypeError):
            pass
        raise InputError(
            f"{self.path / MANIFEST}: damaged, or from a newer causalrun. Run `causalrun survey` again."
        )

    @property
    def codebook(self) -> Codebook:
        return Codebook.model_validate(self.manifest["codebook"])

    @cached_property
    def items(self) -> pl.DataFrame:
        return pl.read_parquet(self.path / ITEMS, glob=False)

    def tables(self) -> list[Table | Path]:
        """The page's answers, and any export that was put into the folder."""
        exports = table_files(self.path, but=(ANSWERS, ITEMS, MANIFEST, "items.csv", "qualtrics.txt"))
        path = self.path / ANSWERS
        # A last line without its end is still being written.
        lines = path.read_bytes().rpartition(b"\n")[0] if path.exists() else b""
        if not lines:
            return [*exports]
        kinds = dict.fromkeys(("participant", "item", "judgment", "seconds"), pl.String)
        try:
            frame = pl.read_ndjson(lines, schema=kinds | dict.fromkeys(("passed", "finished"), pl.Boolean))
        except pl.exceptions.PolarsError:
            raise InputError(f"{path}: a line is damaged. Restore the file, or remove that line.") from None
        frame = frame.rename({"passed": PASSED, "finished": FINISHED}).with_columns(
            pl.col(FINISHED).fill_null(False)
        )
        return [Table(str(path), frame, pl.int_range(1, len(frame) + 1, eager=True), tool="survey"), *exports]

    def checked(self, table: Table) -> Table:
        """A Qualtrics export, with whether each person passed the attention checks."""
        checks = {
            title: name_keys(pl.Series(map(str, passing), dtype=pl.String))
            for name, passing in self.manifest["checks"].items()
            for title in (name, f"{name}_1")
            if title in table.frame.columns
        }
        passed = [name_keys(table.text(title)).is_in(cells.implode()) for title, cells in checks.items()]
        frame = table.frame.drop(checks).with_columns(pl.all_horizontal(True, *passed).alias(PASSED))
        return replace(table, frame=frame)

    def decoded(self, table: Table) -> Table:
        """The same export once it is long, with the judgment that each button stands for."""
        buttons = [
            (item, cell, str(judgment))
            for item, choices in self.items.select("item", "survey_choices").drop_nulls().unique().rows()
            for cell, judgment in json.loads(choices).items()
        ]
        known = pl.DataFrame(buttons, dict.fromkeys(("item", "judgment", MEANT), pl.String), orient="row")
        frame = table.frame.join(known, ["item", "judgment"], "left", maintain_order="left")
        return replace(table, frame=frame.with_columns(judgment=pl.coalesce(MEANT, "judgment")))
