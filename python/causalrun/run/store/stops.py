"""Why agents stopped in each shard's last run, kept for `status`."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import orjson

from causalrun.core.files import replacing
from causalrun.run.store.shards import Shard


def write_stops(folder: Path, shard: Shard, stops: Mapping[str, Mapping[str, str]]) -> None:
    """Replaces those of the earlier runs that had this shard's calls."""
    with suppress(OSError):  # A full disk is one of the reasons, and must not hide itself.
        for path in folder.glob("stops/*.json"):
            if Shard.of(path) == shard or Shard.of(path).total != shard.total:
                path.unlink(missing_ok=True)
        if stops:
            (folder / "stops").mkdir(exist_ok=True)
            with replacing(folder / "stops" / f"{shard.tag}.json") as draft:
                draft.write_bytes(orjson.dumps(stops))


def read_stops(folder: Path) -> dict[str, dict[str, str]]:
    stops: dict[str, dict[str, str]] = {}
    for path in sorted(folder.glob("stops/shard*.json")):
        with suppress(FileNotFoundError, ValueError):
            stops |= orjson.loads(path.read_bytes())
    return stops
