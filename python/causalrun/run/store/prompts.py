"""Every prompt as it was sent. Calls and judgments stream from this file, so memory stays flat."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path

import orjson

from causalrun.core.errors import InputError
from causalrun.core.files import publish
from causalrun.core.items import Item

_KEY = slice(len('{"key":"'), len('{"key":"') + 16)
_BUFFER = 1 << 20


def item_key(item: Item) -> str:
    """The item's part of a reply's identity. Stored replies depend on it: it must never change."""
    return sha256(orjson.dumps([item.id, item.system, item.prompt])).hexdigest()[:16]


class Prompts:
    """A file of items, named after its content, so that a changed study leaves the earlier file alone."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"{path}: missing. `causalrun batch` with the run's config writes it again.")
        self.path = path

    @classmethod
    def write(cls, items: Iterable[Item], folder: Path, writer: str) -> "Prompts":
        folder.mkdir(parents=True, exist_ok=True)
        draft, digest = folder / f".{writer}", sha256()
        try:
            with draft.open("wb", _BUFFER) as file:
                for item in items:
                    line = orjson.dumps(
                        {"key": item_key(item), "item": item}, option=orjson.OPT_APPEND_NEWLINE
                    )
                    digest.update(line)
                    file.write(line)
            path = folder / f"{digest.hexdigest()[:16]}.jsonl"
            # Other shards may be reading the file, and on a network disk replacing it would fail them.
            if not path.exists() or path.stat().st_size != draft.stat().st_size:
                publish(draft, path)
        finally:
            draft.unlink(missing_ok=True)
        return cls(path)

    def lines(self) -> Iterator[tuple[str, bytes]]:
        """Each item's key and its line, which `decode` turns into the item where that is needed."""
        with self.path.open("rb", _BUFFER) as file:
            for line in file:
                yield line[_KEY].decode(), line

    @staticmethod
    def decode(line: bytes) -> Item:
        return Item(**orjson.loads(line)["item"])
