"""Studies, providers, answer types and cognitive models by name, whether built in or a user's own."""

import inspect
import sys
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from traceback import extract_tb
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from causalrun.core.errors import InputError, suggest

T = TypeVar("T")
Kind: TypeAlias = Literal["studies", "providers", "answers", "models"]


class _Group(NamedTuple):
    noun: str
    base: str
    """The class that a plugin of this kind is an instance or a subclass of."""


_GROUPS: dict[Kind, _Group] = {
    "studies": _Group("study", "causalrun.studies.base:Study"),
    "providers": _Group("provider", "causalrun.providers.base:Provider"),
    "answers": _Group("answer type", "causalrun.answers.base:AnswerType"),
    "models": _Group("cognitive model", "causalrun.fitting:CognitiveModel"),
}
_registered: dict[Kind, dict[str, Any]] = {kind: {} for kind in _GROUPS}


def names(kind: Kind) -> list[str]:
    return list(_built_in(kind) | _registered[kind] | _installed(kind))


def find(kind: Kind, name: object) -> Any:
    """The plugin of that name. Raises InputError if there is none, or if its package is broken."""
    if isinstance(name, str):
        if name in _registered[kind]:
            return _registered[kind][name]
        if name in _built_in(kind):
            return resolve_name(_built_in(kind)[name])
        if name in _installed(kind):
            try:
                return resolve_name(_installed(kind)[name])
            except Exception as error:
                trouble = f"{type(error).__name__}: {error}"
                raise InputError(f'plugin "{name}" cannot be loaded ({trouble}). Reinstall it.') from error
    raise InputError(f'unknown {_GROUPS[kind].noun} "{name}". {suggest(name, names(kind))}')


def register(plugin: T, name: str | None = None) -> T:
    """Makes a study, provider, answer type or cognitive model known by name in this process.

    A file that a config lists under `plugins:` calls this for each thing that it adds. An installed package
    needs no call: it names its plugins in the entry points `causalrun.studies`, `causalrun.providers`,
    `causalrun.answers` and `causalrun.models`.

    Parameters
    ----------
    plugin : Study, Provider subclass, async function, AnswerType or CognitiveModel
        An async function from messages to text is a provider.
    name : str, optional
        What a config calls it. The default is the plugin's own `name`, or else its name in Python.

    Returns
    -------
    The plugin itself, so that this works as a decorator.

    Examples
    --------
    >>> import causalrun
    >>> @causalrun.register
    ... async def agreeable(messages):
    ...     return "Yes."
    >>> config = {"study": "chains", "lengths": 3, "agents": [{"provider": "agreeable", "model": "any"}]}
    >>> causalrun.batch(config, out="runs/agreeable", quiet=True).metrics["yes_rate"].item()
    1.0
    """
    _enter(_kind_of(plugin), plugin, name)
    return plugin


def name_of(kind: Kind, given: object) -> Any:
    """What a config calls a plugin that Python passed as an object. Anything else comes back as it is."""
    return _enter(kind, given, None) if not isinstance(given, str) and _is(kind, given) else given


def load(plugins: Iterable[object]) -> None:
    """Runs each file, and registers each other object."""
    for plugin in plugins:
        if isinstance(plugin, str | PathLike):
            _run(Path(plugin))
        else:
            register(plugin)


def _enter(kind: Kind, plugin: object, name: str | None) -> str:
    own = getattr(plugin, "name", None)
    name = name or (own if isinstance(own, str) else getattr(plugin, "__name__", type(plugin).__name__))
    if name in _built_in(kind) and resolve_name(_built_in(kind)[name]) is not plugin:
        raise InputError(f'"{name}" is a built-in {_GROUPS[kind].noun}. Give yours another name.')
    _registered[kind][name] = plugin
    return name


def _kind_of(plugin: object) -> Kind:
    for kind in _GROUPS:
        if _is(kind, plugin):
            return kind
    raise InputError(
        f"{plugin!r:.60} is no plugin. Give a Study, an async function, an AnswerType or a CognitiveModel."
    )


def _is(kind: Kind, plugin: object) -> bool:
    if kind == "providers" and inspect.iscoroutinefunction(plugin):
        return True
    return issubclass(plugin if isinstance(plugin, type) else type(plugin), resolve_name(_GROUPS[kind].base))


def _run(path: Path) -> None:
    run_file(path)
    if not any(_registered.values()):
        raise InputError(f"{path}: adds nothing. Pass each plugin in it to `causalrun.register`.")


def run_file(path: Path) -> dict[str, Any]:
    """The names that a user's Python file defines. Its errors come as InputError, with their line."""
    name = f"causalrun_plugin_{sha256(bytes(path.resolve())).hexdigest()[:8]}"
    spec = spec_from_file_location(name, path) if path.is_file() else None
    if spec is None or spec.loader is None:
        raise InputError(f"{path}: no such Python file. Check the path, which ends in .py.")
    sys.modules[name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(sys.modules[name])
    except Exception as error:
        lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == spec.origin]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise InputError(f"{place}: {type(error).__name__}: {error}. Correct that file.") from error
    return vars(sys.modules[name])


def _built_in(kind: Kind) -> dict[str, str]:
    """Each folder lists its own as `module:attribute`, just as an entry point would."""
    return dict(
        getattr(import_module(f"causalrun.{'fitting' if kind == 'models' else kind}"), "BUILT_IN", {})
    )


@cache
def _installed(kind: Kind) -> dict[str, str]:
    # Looking through every installed package takes a while, so built-in names never wait for it.
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group=f"causalrun.{kind}")}
