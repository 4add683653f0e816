"""Results are replaced as a set, so that a folder never holds old ones beside new ones.

An index in the folder has the checksum of each file that we wrote. That tells our files from the user's
own, and from those of ours that the user has edited. Neither of these is ever overwritten or deleted.
"""

import errno
import hashlib
import json
import logging
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from causalrun.core.errors import InputError
from causalrun.core.files import publish

INDEX = "causalrun-outputs.json"
_STAGING = ".causalrun-staging"
_LOCK = ".causalrun-lock"
_OLD_INDEX = ".report-files"
_PAGE = "report.html"
_JUDGMENTS = "judgments.parquet"
_log = logging.getLogger(__name__)


class _Index(NamedTuple):
    stamp: str | None
    """None while a set is being swapped for the next."""
    current: list[str]
    """The files of the set."""
    checksums: dict[str, list[str]]
    """What each file may hold and still be ours. Half way through a swap, that is the old or the new."""


@contextmanager
def replacing_outputs(
    folder: Path,
    stamp: str = "",
    *,
    inputs: Iterable[Path] = (),
    keep: Collection[str] = (),
    note: Callable[[str], None] = _log.warning,
) -> Iterator[Path]:
    """An empty folder to write results in. When the block ends, they replace all the results in `folder`.

    After an error nothing has changed. After a kill, `folder` has files of one set only.

    Parameters
    ----------
    folder
        Where the results belong.
    stamp
        Says what the results were derived from. `outputs_stamp` returns it once the set is whole.
    inputs
        The files that the results are made from. If one is an earlier result, nothing is started.
    keep
        Files of the earlier set that belong to the new one too.
    note
        Is told of each edited file. Such a file stays, and its successor is named `NAME.new.EXT`.

    Raises
    ------
    InputError
        If a result would take the place of an input, or of a file that causalrun did not write.

    Examples
    --------
    >>> from tempfile import mkdtemp
    >>> folder = Path(mkdtemp())
    >>> for name in ("wide.csv", "narrow.csv"):
    ...     with replacing_outputs(folder, stamp=name) as staging:
    ...         _ = (staging / name).write_text("agent")
    >>> [path.name for path in folder.glob("*.csv")], outputs_stamp(folder)
    (['narrow.csv'], 'narrow.csv')
    """
    with _staging(folder) as staging:
        index = _earlier(folder)
        read = {path.resolve() for path in inputs}
        for name in index.checksums:
            if name not in keep and (folder / name).resolve() in read:
                raise InputError(
                    f"{folder / name}: the analysis would overwrite it. Name another folder with --out."
                )
        yield staging
        _swap(folder, staging, index, stamp, keep, note)


def clear_outputs(folder: Path, *, note: Callable[[str], None] = _log.warning) -> None:
    """Removes the results in `folder`, except those that the user has edited, of which `note` is told."""
    if any((folder / name).exists() for name in (INDEX, _OLD_INDEX, _JUDGMENTS)):
        with _staging(folder) as staging:
            _swap(folder, staging, _earlier(folder), None, (), note)


def outputs_stamp(folder: Path) -> str | None:
    """The stamp of the results in `folder`, or None if there are none or some are missing."""
    index = _read_index(folder)
    return index.stamp if index and all((folder / name).exists() for name in index.current) else None


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """An empty folder, which one process has at a time."""
    staging = folder / _STAGING
    with _locked(folder):
        shutil.rmtree(staging, ignore_errors=True)  # What a killed process left.
        staging.mkdir()
        try:
            yield staging
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _locked(folder: Path) -> AbstractContextManager[object]:
    from filelock import FileLock

    try:
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / _LOCK, fallback_to_soft=False).acquire()
    except OSError as error:
        # Without flock, a lock would outlive a killed process and hold the folder for ever.
        if error.errno in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            return nullcontext()
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError(f"{folder}: {error.strerror}. Name another folder with --out.") from None


def _swap(
    folder: Path,
    staging: Path,
    index: _Index,
    stamp: str | None,
    keep: Collection[str],
    note: Callable[[str], None],
) -> None:
    drafts = {path.relative_to(staging).as_posix(): path for path in staging.rglob("*") if path.is_file()}
    found = {name: _checksum(folder / name) for name in index.checksums if (folder / name).exists()}
    edited = {name for name, checksum in found.items() if checksum not in index.checksums[name]}
    # Judgments are read back by name, so an edited copy cannot stand in for them.
    places = {name: _free_name(name, edited - {_JUDGMENTS}) for name in drafts}
    new = {places[name]: _checksum(draft) for name, draft in drafts.items()}
    ours = found.keys() - edited
    _refuse_to_overwrite(folder, {name: checksum for name, checksum in new.items() if name not in ours})
    kept = (ours & set(keep)) - new.keys()
    lasting = {name: index.checksums[name] for name in edited | kept}
    lasting |= {name: [checksum] for name, checksum in new.items()}

    either = lasting | {name: [found[name], *lasting.get(name, [])] for name in ours}
    _write_index(folder, _Index(None, [], either))
    # The page goes first and comes last, so that a page always has its files.
    for name in [*sorted(ours - kept, key=lambda name: name != _PAGE), _OLD_INDEX]:
        (folder / name).unlink(missing_ok=True)
    for parent in {(folder / name).parent for name in ours} - {folder}:
        with suppress(OSError):
            parent.rmdir()
    for name in sorted(drafts, key=lambda name: name == _PAGE):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        publish(drafts[name], folder / places[name])
    _write_index(folder, _Index(stamp, sorted(new.keys() | kept), lasting))

    for name in sorted(edited - new.keys()):
        newer = f" The new one is {PurePosixPath(places[name]).name}." if name in places else ""
        note(f"{folder / name} has been edited, so it was kept and may be out of date.{newer}")


def _refuse_to_overwrite(folder: Path, checksums: dict[str, str]) -> None:
    paths = {folder / name: checksum for name, checksum in checksums.items()}
    taken = {path for path, checksum in paths.items() if path.exists() and _checksum(path) != checksum}
    taken |= {path.parent for path in paths if path.parent.is_file()}
    if taken:
        raise InputError(
            *(
                f"{path}: a result would overwrite this file, which you made or edited. "
                "Move it, or name another folder with --out."
                for path in sorted(taken)
            )
        )


def _free_name(name: str, taken: Collection[str]) -> str:
    path = PurePosixPath(name)
    return _free_name(str(path.with_suffix(f".new{path.suffix}")), taken) if name in taken else name


def _checksum(path: Path) -> str:
    if path.is_dir():
        return "folder"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _earlier(folder: Path) -> _Index:
    if not (index := _read_index(folder)):
        from causalrun.report.old_outputs import recognise

        index = _Index(None, [], recognise(folder, folder / _OLD_INDEX, _checksum))
    # An index that came with someone else's run must not reach outside its folder.
    names = [name for name in index.checksums if not Path(name).anchor and ".." not in Path(name).parts]
    return index._replace(checksums={name: index.checksums[name] for name in names})


def _read_index(folder: Path) -> _Index | None:
    try:
        return _Index(**json.loads((folder / INDEX).read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return None


def _write_index(folder: Path, index: _Index) -> None:
    draft = folder / _STAGING / INDEX
    draft.write_text(json.dumps(index._asdict(), indent=1, sort_keys=True), encoding="utf-8")
    publish(draft, folder / INDEX)
