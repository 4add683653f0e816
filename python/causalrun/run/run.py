"""A run: a folder of prompts and replies, and all that follows from them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from causalrun import __version__
from causalrun.analysis.base import Options
from causalrun.answers.base import AnswerType
from causalrun.core import plugins
from causalrun.core.codebook import Codebook
from causalrun.core.errors import InputError
from causalrun.core.settings import check
from causalrun.report.outputs import outputs_stamp
from causalrun.run.conversations import Conversations
from causalrun.run.inputs import with_kept_people
from causalrun.run.store.ledger import Ledger, State
from causalrun.run.store.manifest import Manifest, StoredAgent, read_manifest
from causalrun.run.store.prompts import Prompts
from causalrun.run.store.shards import Shard
from causalrun.studies.base import Study

if TYPE_CHECKING:
    import polars as pl


@dataclass(eq=False)
class Run:
    folder: Path
    manifest: Manifest
    prompts: Prompts
    study: Study
    options: Options
    """The keys under `analysis:`."""

    @staticmethod
    def open(folder: Path, settings: Mapping[str, Any] | None = None) -> Run:
        """Needs no config and takes no lock, so it is safe while the run is live.

        `settings` override the run's own `analysis:`. No code that the folder names is run.
        """
        manifest = read_manifest(folder)
        try:
            study = plugins.find("studies", manifest.study)
            stored = with_kept_people(manifest.config["analysis"], folder)
            options = check(study.options, {**stored, **(settings or {})}, "analysis settings")
            run = Run(folder, manifest, Prompts(folder / manifest.prompts), study, options)
            _ = run.answer
        except InputError as error:
            if not (missing := re.search(r'unknown (study|answer type|cognitive model) "(.*?)"', str(error))):
                raise
            raise InputError(
                f'{folder}: needs the {missing[1]} "{missing[2]}", which is not built in. Install the '
                "package that has it, or name its file with --plugin FILE (`plugins=` in Python)."
            ) from None
        return run

    @cached_property
    def codebook(self) -> Codebook:
        return self.manifest.codebook or self.study.codebook_of(self.manifest.config)

    @cached_property
    def answer(self) -> AnswerType:
        return self.study.reader(self.codebook, self.options)

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.folder, self.manifest)

    @cached_property
    def conversations(self) -> Conversations:
        return Conversations(self.manifest, self.prompts, self.ledger, self.answer)

    @property
    def stamp(self) -> str:
        """What results are derived from: the plan and the replies, and after a colon how they are read."""
        plan = self.manifest.model_dump(
            mode="json", exclude={"version", "budget", "config", "identities", "names"}
        )
        replies = {path.name: size for path, size in self.ledger.sizes.items() if size}
        reading = __version__, self.options.model_dump(mode="json")
        return f"{_digest([plan, self.manifest.config['analysis'], replies])}:{_digest(reading)}"

    def has_results(self) -> bool:
        """Whether the folder's results are whole, and derived from its present plan and replies."""
        return (outputs_stamp(self.folder) or "").partition(":")[0] == self.stamp.partition(":")[0]

    def left(self, agent: StoredAgent, shard: Shard | None = None) -> int:
        """How many calls the next `batch` has to make for an agent."""
        owned = shard.owns(self.prompts.keys, self.manifest.repeats) if shard else True
        return sum(
            int((one.missing(State.ERROR) & owned).sum()) for one in self.conversations.messages(agent)
        )

    def judgments(self) -> pl.DataFrame:
        """A row for each agent, item, repeat and turn."""
        from causalrun.core.judgments import collected
        from causalrun.run.judge import judged

        with judged(self) as judgments:
            return collected(judgments)


def _digest(value: object) -> str:
    return sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]
