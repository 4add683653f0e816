"""From the rows of a user's table to items."""

import re
from collections.abc import Iterator
from hashlib import blake2b
from string import ascii_uppercase
from typing import Any

import polars as pl

from causalrun.core.errors import InputError, suggest
from causalrun.core.items import Fact, Item
from causalrun.design.factors import COMMON_COLUMNS
from causalrun.design.questions import Questions, refuse_repeats
from causalrun.design.templates import texts
from causalrun.studies.items.design import Design, answer_type
from causalrun.tables.table import Table

OPTIONS = "options"
_SLOT = re.compile(r"\{(\{[^{}\n]+\})\}|\{([^{}\n]{1,200})\}")
"""`{{word}}`, which stands for the text `{word}`, or a placeholder."""
_LIKE_A_NAME = re.compile(r"[^\W\d][\w -]*")
_OURS = re.compile(
    r"gold(_option)?|abstained|n_options|option_[A-Z]|rotation|question_id|[_^*].*|p_(yes|no|[A-Z])"
)
_SCORES = re.compile(
    r"(accuracy|error|mean|brier|changed)(_.+)?|chance|majority|share.*|note|bin|confidence|cell|measure|unit|value|position"
)


class Rows:
    """Raises InputError for a placeholder or a key that names no column."""

    def __init__(self, design: Design) -> None:
        self._design = design
        named = [*(design.by or ()), *filter(None, (design.gold, design.id, design.unit))]
        slots = _slots([design.prompt, *(design.options or ()), *texts(design.factors)])
        self._questions = questions = Questions.open(design.table, tuple(sorted({*named, *slots})))
        self._gold, self._unit = (
            name and questions.required(name, key)
            for key, name in (("gold", design.gold), ("unit", design.unit))
        )
        self._id = questions.required(design.id, "id") if design.id else questions.column("id")
        self._by = [questions.required(name, "by") for name in design.by or ()]
        self._shown = sorted({column for name in slots if (column := questions.column(name))})
        self._lists = OPTIONS in slots and not questions.column(OPTIONS)
        by_row = any(map(questions.column, _slots(design.options or [])))
        letters = ascii_uppercase[: len(design.options or ())] if self._lists or by_row else ""
        self._lettered = [f"option_{letter}" for letter in letters]
        self._check(slots)
        self._answer = answer_type(self._answer_settings())

    def columns(self) -> dict[str, type]:
        columns = {self._fact(name): kind for name, kind in self._questions.types.items()}
        if self._design.options:
            columns |= dict.fromkeys(self._lettered, str) | {"n_options": int}
        if self._design.rotate:
            columns |= {"question_id": str, "rotation": int}
        if self._gold:
            columns["gold"] = self._answer.columns["judgment"]
            columns |= {"gold_option": str} if self._design.options else {}
        return columns

    def details(self) -> dict[str, Any]:
        by, unit = map(self._fact, self._by), self._unit and self._fact(self._unit)
        return {"answer": self._answer_settings(), "by": list(by), "unit": unit}

    def cautions(self) -> Iterator[str]:
        if self._gold in self._shown:
            escaped = f"{{{{{self._gold}}}}}"
            yield f"The prompt shows the gold column, {self._gold}. For that text itself, write {escaped}."

    def count(self) -> int:
        """Checks every row."""
        total, hashes, rows = 0, [], []
        for table in self._questions.batches():
            for column in filter(None, (self._id, self._gold, self._unit)):
                table.refuse(
                    column, table.frame[column].is_null(), "is missing. Fill it in, or remove the row."
                )
            blank = table.frame.select(
                pl.all_horizontal(map(pl.Series.is_null, table.frame[self._shown]))
            ).to_series()
            table.refuse(
                self._shown[0], blank, "leaves the prompt with no question. Fill it in, or remove the row."
            )
            options = self._options(table)
            self._golds(table, options)
            total += sum(map(len, options)) if self._design.rotate else len(table.frame)
            hashes.append(table.frame[[self._id] if self._id else self._shown].hash_rows())
            rows.append(table.rows)
        cause = "the same question. Remove one, or add a column `id` that tells them apart."
        if self._id:
            cause = f"the same {self._id}. Give each row its own, or name another column under `id`."
        refuse_repeats(self._questions, pl.concat(hashes), pl.concat(rows), cause)
        return total

    def items(self) -> Iterator[Item]:
        types, template = self._questions.types, self._design.prompt
        around = template.split(f"{{{OPTIONS}}}") if self._lists else [template]
        shared = len(_SLOT.split(template, maxsplit=1)[0])
        for table in self._questions.batches():
            options = self._options(table)
            facts = pl.DataFrame(
                cells.cast(types[cells.name]).alias(self._fact(cells.name)) for cells in table.frame
            )
            if self._gold:
                facts = facts.with_columns(gold=self._golds(table, options))
            parts = zip(*(self._filled(part, table) for part in around), strict=True)
            rows = zip(self._ids(table), parts, facts.iter_rows(named=True), strict=True)
            if options:
                for (name, prompt, known), choices in zip(rows, options, strict=True):
                    yield from self._choices(name, prompt, known, choices, shared)
            else:
                for name, (whole,), known in rows:
                    yield Item(name, whole, known, None, shared)

    def _choices(
        self, name: str, around: tuple[str, ...], facts: dict[str, Fact], options: list[str], shared: int
    ) -> Iterator[Item]:
        for rotation in range(len(options) if self._design.rotate else 1):
            shown = options[rotation:] + options[:rotation]
            known = facts | self._option_facts(shown)
            if self._design.rotate:
                known |= {"question_id": name, "rotation": rotation}
            if self._gold:
                known["gold_option"] = self._answer.options(known)[shown.index(str(facts["gold"]))]
            listed = "\n".join(map("{}: {}".format, ascii_uppercase, shown))
            # The unrotated question keeps its id, so that turning `rotate` on buys only the other orders.
            yield Item(
                f"{name}/rotation {rotation}" if rotation else name, listed.join(around), known, None, shared
            )

    def _option_facts(self, options: list[str]) -> dict[str, Fact]:
        facts: dict[str, Fact] = dict.fromkeys(self._lettered)
        return facts | dict(zip(self._lettered, options, strict=False)) | {"n_options": len(options)}

    def _options(self, table: Table) -> list[list[str]]:
        """Each row's options, without the blank ones."""
        filled = [self._filled(option, table) for option in self._design.options or ()]
        options = [[text for text in row if text.strip()] for row in zip(*filled, strict=True)]
        for row, found in zip(table.rows, options, strict=False):
            if len(found) < 2 or len({text.casefold() for text in found}) < len(found):
                raise InputError(
                    f"{table.name}, row {row}: it needs two options or more, all different. Correct it."
                )
        return options

    def _golds(self, table: Table, options: list[list[str]]) -> pl.Series | None:
        if not self._gold:
            return None
        golds: list[Fact] = []
        parsed: dict[tuple[str, ...], Fact] = {}
        for place, value in enumerate(table.frame[self._gold].to_list()):
            choices = options[place] if options else []
            if (key := (value, *choices)) not in parsed:
                try:
                    parsed[key] = self._answer.parse(value, self._option_facts(choices))
                except ValueError as error:
                    table.refuse(self._gold, table.rows == table.rows[place], str(error))
            golds.append(parsed[key])
        return pl.DataFrame([golds], {"gold": self._answer.columns["judgment"]}, orient="col", strict=False)[
            "gold"
        ]

    def _ids(self, table: Table) -> list[str]:
        """Without a column of ids, a row is named by its question, so that adding rows changes no other."""
        if self._id:
            return table.frame[self._id].to_list()
        rows = table.frame[self._shown].iter_rows()
        return [
            blake2b("\x1f".join(cell or "" for cell in row).encode(), digest_size=8).hexdigest()
            for row in rows
        ]

    def _filled(self, template: str, table: Table) -> list[str]:
        """The template for each row, in one pass, so that braces in a cell stay text."""
        parts, end = [], 0
        for slot in _SLOT.finditer(template):
            column = slot[2] and self._questions.column(slot[2])
            text = pl.lit(table.frame[column]).fill_null("") if column else pl.lit(slot[1] or slot[0])
            parts += [pl.lit(template[end : slot.start()]), text]
            end = slot.end()
        rest = pl.repeat(template[end:], len(table.frame), dtype=pl.String)
        return pl.select(pl.concat_str(*parts, rest)).to_series().to_list()

    def _fact(self, column: str) -> str:
        """A column's name in the judgments. It gives way to ours of the same name."""
        ours = column in COMMON_COLUMNS or _OURS.fullmatch(column) or column in self._answer.columns
        return f"item_{column}" if ours or (column in self._by and _SCORES.fullmatch(column)) else column

    def _answer_settings(self) -> dict[str, Any]:
        design = self._design
        settings: dict[str, Any] = {"type": design.answer}
        if design.options:
            settings |= (
                {"facts": self._lettered}
                if self._lettered
                else {"options": design.options, "lettered": False}
            )
        return settings | ({"pattern": design.pattern} if design.pattern else {})

    def _check(self, slots: list[str]) -> None:
        design, questions = self._design, self._questions
        known = [*questions.types, *design.factors, *([OPTIONS] if design.options else [])]
        problems = [
            f"{{{name}}} is neither a column of {design.table.name} nor a factor. {suggest(name, known)} "
            f"For that text itself, write {{{{{name}}}}}."
            for name in slots
            if _LIKE_A_NAME.fullmatch(name) and name not in known and not questions.column(name)
        ]
        around = [design.system or "", design.template or "", *design.instructions.values()]
        problems += [
            f"{{{name}}} in `system`, `instructions` or `template` is not a factor. "
            + ("Only `prompt` can hold a column." if questions.column(name) else "Define it under `factors`.")
            for name in _slots(around)
            if _LIKE_A_NAME.fullmatch(name) and name not in (*design.factors, "prompt")
        ]
        unshown = set(_slots(design.options or [])) - set(_slots([design.prompt, *texts(design.factors)]))
        if not self._lists and (design.rotate or any(map(questions.column, unshown))):
            problems.append(f"`prompt` does not list the options. Add {{{OPTIONS}}} where they belong.")
        if not self._shown and not problems:
            columns = ", ".join(f"{{{name}}}" for name in questions.types)
            problems.append(f"`prompt` holds no column, so all rows would be alike. Add one of {columns}.")
        if problems:
            raise InputError(*problems)


def _slots(templates: list[str]) -> list[str]:
    return list(dict.fromkeys(slot[2] for text in templates for slot in _SLOT.finditer(text) if slot[2]))
