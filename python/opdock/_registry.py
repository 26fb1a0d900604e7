"""Plugins, and ops by name."""

from __future__ import annotations

import functools
import os
import sys
from typing import TYPE_CHECKING, Any

from . import _native
from ._native import Op, UnknownOpError

if TYPE_CHECKING:
    from pathlib import Path

    from ._native import LoadedPlugin


@functools.cache
def _add_plugin_wheels() -> None:
    """Reading the installed packages' metadata is slow, so it waits until a name needs it."""
    from ._wheels import plugin_folders

    for folder in plugin_folders():
        _native.add_to_search_path(folder)


def search_path() -> list[Path]:
    """The folders and files in which ops are looked up."""
    _add_plugin_wheels()
    return _native.search_path()


def op(name: str) -> Op:
    """The op named `Op` or `plugin::Op`."""
    if not isinstance(name, str):
        raise TypeError(f"op: name has type {type(name).__name__}, expected a str")
    try:
        return _native.find_op(name)
    except UnknownOpError:
        _add_plugin_wheels()
    return _native.find_op(name)


class Ops(_native.Namespace):
    """Every op that is loaded or on the search path, as an attribute."""

    __slots__ = ()

    def _find(self, name: str) -> Op:
        try:
            return op(name)
        except UnknownOpError as error:
            raise AttributeError(str(error)) from None

    def __dir__(self) -> list[str]:
        _add_plugin_wheels()
        return sorted(set(_native.op_names()))

    def __repr__(self) -> str:
        return "<opdock.ops>"

    def __reduce__(self) -> str:
        return "ops"


ops = Ops()
sys.modules["opdock.ops"] = ops  # type: ignore[assignment]  # for `from opdock.ops import Add`


class PluginOps(_native.Namespace):
    """The ops of one plugin, as attributes. They follow its reloads."""

    __slots__ = ("_plugin",)

    def __init__(self, plugin: Plugin) -> None:
        self._plugin = plugin

    def _find(self, name: str) -> Op:
        known = self._plugin._loaded.ops
        if name not in known:
            hint = _native.suggestion(name, list(known))
            raise AttributeError(f"the plugin {self._plugin.name} has no op '{name}'{hint}")
        return known[name]

    def __dir__(self) -> list[str]:
        return list(self._plugin._loaded.ops)


class Plugin:
    """A loaded plugin, as `opdock.load` gives it."""

    def __init__(self, loaded: LoadedPlugin) -> None:
        self._loaded = loaded
        self.ops = PluginOps(self)

    @property
    def name(self) -> str:
        return self._loaded.name

    @property
    def version(self) -> str:
        return self._loaded.version

    @property
    def path(self) -> Path:
        return self._loaded.path

    def reload(self) -> Plugin:
        """Maps the file as it is now, and moves the names to it. On failure nothing changes."""
        self._loaded = self._loaded.reload()
        return self

    def unload(self) -> None:
        """Removes the plugin's names. Its ops keep working for those who hold them."""
        self._loaded.unload()

    def __repr__(self) -> str:
        return f"<plugin {self.name} {self.version} from {str(self.path)!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (self.path,)


_plugins: dict[Path, Plugin] = {}


def load(path: str | os.PathLike[str]) -> Plugin:
    """Loads a plugin file, which is native code that runs with this process's rights."""
    loaded = _native.load_plugin(os.fspath(path))
    plugin = _plugins.setdefault(loaded.path, Plugin(loaded))
    plugin._loaded = loaded
    return plugin


def reduce_op(pickled: Op) -> tuple[Any, ...]:
    return _restore_op, (pickled.qualified_name, os.fspath(pickled._plugin.path))


def _restore_op(qualified_name: str, path: str) -> Op:
    try:
        found = op(qualified_name)
        # On another machine the plugin is installed elsewhere.
        if os.fspath(found._plugin.path) == path or not os.path.exists(path):
            return found
    except UnknownOpError:
        pass
    return load(path).ops._find(qualified_name.rpartition("::")[2])
