"""A survey's folder: the questions, the files for Qualtrics, the answers, and apart from them the ids."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager
from hashlib import blake2b
from pathlib import Path
from typing import Any

import orjson
import polars as pl
from filelock import FileLock, Timeout

from causalrun.core.errors import InputError
from causalrun.core.files import replacing
from causalrun.core.tags import export_tag
from causalrun.surveys import qualtrics
from causalrun.surveys.design import SurveyDesign
from causalrun.surveys.participants import ANSWERS, ARRIVALS, Participants, read_people
from causalrun.tables.writing import spreadsheet_safe

MANIFEST = "survey.json"
PAYMENTS = "private/participants.csv"


class Survey:
    """What `causalrun.survey` returns.

    Attributes
    ----------
    folder : Path
    items : polars.DataFrame
        A row for each item, with its list, its Qualtrics tag and the words that people read.
    """

    def __init__(self, design: SurveyDesign, folder: Path) -> None:
        self.design, self.folder, self.items = design, folder, _items(design)
        self._lock = FileLock(folder / ".lock", timeout=0, thread_local=False)
        self._write()

    def participants(self) -> pl.DataFrame:
        """A row for each person who began the page, with their recruitment ids. Saved under `private/`."""
        names = self.design.settings.parameters
        own = {"participant": str, "list": int, "answered": int, "finished": bool, "failed_checks": int}
        rows = [
            dict(person.ids) | vars(person) | {"minutes": round(person.seconds / 60, 1)}
            for person in read_people(self.folder)
        ]
        frame = pl.DataFrame(rows, dict.fromkeys(names, str) | own | {"minutes": float})
        if rows:
            with replacing(self.folder / PAYMENTS) as draft:
                spreadsheet_safe(frame).write_csv(draft)
        return frame

    @asynccontextmanager
    async def serving(self, *, host: str = "127.0.0.1", port: int = 8000) -> AsyncIterator[str]:
        """Hosts the page while the block runs, and gives its address. Port 0 takes any that is free."""
        from aiohttp import web

        from causalrun.surveys.server import Server

        with self._held(f"{self.folder}: another process serves this survey. Stop it first."):
            self._write()
            (self.folder / ARRIVALS).parent.mkdir(mode=0o700, exist_ok=True)
            server = Server(self.design, Participants(self.design, self.folder))
            # An access log would hold the recruitment ids.
            runner = web.AppRunner(server.application(), access_log=None, shutdown_timeout=2)
            await runner.setup()
            try:
                try:
                    await web.TCPSite(runner, host, port, backlog=1024).start()
                except OSError as error:
                    raise InputError(f"{host}, port {port}: {error.strerror}. Choose another.") from None
                yield f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}/"
            finally:
                await runner.cleanup()
                await asyncio.to_thread(self.participants)

    def _held(self, problem: str) -> AbstractContextManager[object]:
        try:
            return self._lock.acquire()
        except Timeout:
            raise InputError(problem) from None

    def _write(self) -> None:
        design, folder, path = self.design, self.folder, self.folder / MANIFEST
        manifest = _manifest(design, self.items)
        try:
            earlier = json.loads(path.read_bytes())["fingerprint"]
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            earlier = None
            if folder.exists() and any(not file.name.startswith(".") for file in folder.iterdir()):
                raise InputError(
                    f"{folder}: it holds other files. Name an empty folder with --out."
                ) from None
        if earlier not in (None, manifest["fingerprint"]):
            changed = (
                f"{folder}: this survey has begun, and the config now gives other questions or checks. "
                "Undo the change, or name a new folder with --out."
            )
            with self._held(changed):
                if any(
                    file.exists() and file.stat().st_size for file in (folder / ARRIVALS, folder / ANSWERS)
                ):
                    raise InputError(changed)
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in {
            MANIFEST: json.dumps(manifest, indent=1),
            "items.csv": spreadsheet_safe(self.items).write_csv(),
            "qualtrics.txt": qualtrics.advanced_format(design),
            "qualtrics.qsf": orjson.dumps(qualtrics.qsf(design)).decode(),
        }.items():
            with replacing(folder / name) as draft:
                draft.write_bytes(text.encode())
        with replacing(folder / "items.parquet") as draft:
            self.items.write_parquet(draft)


def _items(design: SurveyDesign) -> pl.DataFrame:
    facts = design.plan.codebook.facts
    own = {"tag": str, "list": int, "story": str, "question": str, "choices": str}
    rows = [
        (
            *(one.id, *map(one.facts.get, facts), export_tag(one.id), number, one.story, one.text),
            json.dumps(qualtrics.cells(one.control), ensure_ascii=False) if one.control.buttons else None,
        )
        for number, one in design.questions()
    ]
    schema = {"item": str, **facts, **{f"survey_{name}": kind for name, kind in own.items()}}
    return pl.DataFrame(rows, schema, orient="row")


def _manifest(design: SurveyDesign, items: pl.DataFrame) -> dict[str, Any]:
    """The fingerprint covers all that decides what a person is asked next, and whether they pass."""
    plan, passing = design.plan, {}
    for check, given in zip(design.checks, design.settings.checks, strict=True):
        control = check.control
        assert check.passes
        cells = qualtrics.cells(control)
        if control.kind == "slider":
            cells = {str(value): value for value in range(control.low, control.high + 1)}
        passing[check.id] = [cell for cell in cells if check.passes(cells[cell])] or given.answer
    asked = items.select(
        "item", "survey_list", "survey_story", "survey_question", "survey_choices"
    ).write_csv()
    rest = json.dumps([plan.run.seed, [check.model_dump() for check in design.settings.checks]])
    return {
        "format": 1,
        "study": plan.name,
        "fingerprint": blake2b((asked + rest).encode(), digest_size=16).hexdigest(),
        "checks": passing,
        "codebook": plan.codebook.model_dump(mode="json"),
    }
