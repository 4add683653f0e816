"""Money that may have been spent with no reply to show for it: calls in flight, timed out or cut off."""

from collections import defaultdict
from io import FileIO
from pathlib import Path
from uuid import uuid4

from causalrun.run.store.shards import Shard


class ReservedFile:
    """One process's amount, rewritten before each call, so that a kill leaves its calls counted."""

    def __init__(self, folder: Path, shard: Shard, name: str = "") -> None:
        self._path = folder / "holds" / f"{shard.tag}-{name or uuid4().hex[:12]}.txt"
        self._file: FileIO | None = None
        self._dollars = 0.0

    def write(self, dollars: float) -> None:
        if not self._file:
            self._path.parent.mkdir(exist_ok=True)
            self._file = FileIO(self._path, "w")
        self._dollars = dollars
        self._file.seek(0)
        self._file.write(b"%024.12f\n" % dollars)

    def close(self) -> None:
        if self._file:
            self._file.close()
            if not self._dollars:
                self._path.unlink()


def held(folder: Path) -> dict[Shard, float]:
    dollars: dict[Shard, float] = defaultdict(float)
    for path in folder.glob("holds/*.txt"):
        try:
            dollars[Shard.of(path)] += float(path.read_bytes().strip(b"\0") or 0)
        except FileNotFoundError:  # Its process has just ended with nothing in doubt.
            continue
    return dollars
