"""A run as one zip file to share: all that a replication needs, and nothing of the machine that made it."""

import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

import orjson
import yaml

from causalrun.config.keys import read_variables
from causalrun.core.errors import InputError
from causalrun.core.files import replacing
from causalrun.core.yaml import read_yaml
from causalrun.run import inputs
from causalrun.run.observer import Observer
from causalrun.run.run import Run
from causalrun.run.store.manifest import NAME
from causalrun.tables.settings import PEOPLE

MAX_BYTES = 50_000_000_000
"""Of a bundle once it is unpacked."""

_PATH = re.compile(r"(?<![\w:/.~-])(?:~?/|[A-Za-z]:\\)(?:[^/\\\s\"']+[/\\])+(?=[^/\\\s\"'])")
"""The folders of a path in a message."""
_WHOLE_PATH = re.compile(r"(?:~?/|[A-Za-z]:\\)[^\n]*[/\\][^\n]+")
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_README = """\
This is a run of the {study} study, made with causalrun {version}.

report.html         the findings, figures and methods
metrics.csv         the measures, beside the other tables
judgments.parquet   a row for each call
journal/, prompts/  every reply and every prompt, as they were
inputs/             the config and the files that it names

To compute the results again, which needs no key:   causalrun analyze THIS_FOLDER
To ask the models again, at your own cost:          causalrun batch THIS_FOLDER/inputs/config.yaml --out NEW
"""


def bundle(folder: Path, out: Path, observer: Observer) -> Path:
    """The results in it are computed from its own files, which shows that those are enough."""
    from causalrun.run.analysis import analyze
    from causalrun.run.sources import keep_people, load_source

    if out.suffix.lower() != ".zip":
        raise InputError(f"{out}: a bundle is a zip file. End its name in .zip.")
    if out.exists():
        raise InputError(f"{out}: already exists. Move it, or name another file.")
    run = Run.open(folder)
    if not (folder / inputs.FOLDER / inputs.CONFIG).exists():
        observer.note(
            "This run has no copy of its config. `causalrun batch` adds one without asking anything again."
        )
    with TemporaryDirectory() as scratch:
        copy = Path(scratch, out.stem)
        _copy(run, copy)
        if run.options.humans:
            keep_people(load_source(folder), copy)
        _refuse_keys(copy, folder)
        analyze([copy], observer)
        out.parent.mkdir(parents=True, exist_ok=True)
        with (
            replacing(out) as draft,
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
        ):
            for path in sorted(copy.rglob("[!.]*.*")):
                archive.write(path, path.relative_to(copy))
    return out


@contextmanager
def unpacked(source: Any) -> Iterator[Any]:
    """A bundle as a run folder, for the time being. Any other source comes back as it is."""
    if not (isinstance(source, Path) and source.suffix.lower() == ".zip" and source.is_file()):
        yield source
        return
    with TemporaryDirectory() as scratch:
        try:
            with zipfile.ZipFile(source) as archive:
                if NAME not in archive.namelist():
                    raise InputError(
                        f"{source}: holds no {NAME}, so it is no bundle. Unpack it, and name a file."
                    )
                if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                    raise InputError(f"{source}: unpacks to more than the limit of {MAX_BYTES:,} bytes.")
                archive.extractall(folder := Path(scratch, source.stem))
        except zipfile.BadZipFile as error:
            raise InputError(f"{source}: damaged ({error}). Copy it again.") from None
        yield folder


def _copy(run: Run, copy: Path) -> None:
    for part in ("journal", "prompts", inputs.FOLDER):
        (copy / part).mkdir(parents=True)
    manifest = _without_paths(run.manifest.model_dump(mode="json"))
    if run.options.humans:
        manifest["config"]["analysis"]["humans"] = PEOPLE
    (copy / NAME).write_bytes(orjson.dumps(manifest, option=orjson.OPT_INDENT_2))
    (copy / "README.txt").write_text(_README.format_map(manifest), encoding="utf-8")
    shutil.copyfile(run.prompts.path, copy / run.manifest.prompts)
    for path in run.folder.glob(f"{inputs.FOLDER}/[!.]*"):
        if path.name == inputs.CONFIG:
            text = yaml.safe_dump(_without_paths(read_yaml(path)), sort_keys=False, allow_unicode=True)
            (copy / inputs.FOLDER / path.name).write_text(text, encoding="utf-8")
        else:
            shutil.copyfile(path, copy / inputs.FOLDER / path.name)
    for path in run.folder.glob("journal/*.jsonl"):
        with path.open("rb") as lines, (copy / "journal" / path.name).open("wb") as file:
            file.writelines(map(_record, lines))


def _record(line: bytes) -> bytes:
    """A reply stays as it was. An error, or the name of a local model, may hold a path."""
    try:
        record = orjson.loads(line)
        if record["outcome"] in ("failed", "error", "rejected"):
            record["text"] = _PATH.sub("", record["text"])
        record |= {key: _without_paths(record[key]) for key in ("agent", "model") if key in record}
    except (ValueError, KeyError, TypeError):
        return b""
    return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)


def _without_paths(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_paths(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_without_paths(inner) for inner in value]
    return (
        PurePath(value.replace("\\", "/")).name
        if isinstance(value, str) and _WHOLE_PATH.fullmatch(value)
        else value
    )


def _refuse_keys(copy: Path, folder: Path) -> None:
    """causalrun stores no key, but a plugin's file or an earlier release may have."""
    variables = read_variables(folder.parent.parent)
    keys = {
        name: value.encode()
        for name, value in variables.items()
        if _SECRET_NAME.search(name) and len(value) >= 16
    }
    for path in filter(Path.is_file, copy.rglob("*")) if keys else ():
        with path.open("rb") as lines:
            for name in (name for line in lines for name, key in keys.items() if key in line):
                place = folder / path.relative_to(copy)
                raise InputError(
                    f"{place}: holds the value of {name}. Remove it there, and replace that key."
                )
