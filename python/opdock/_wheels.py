"""Plugins that pip has installed."""

import importlib.metadata
import importlib.util
import warnings


def plugin_folders() -> list[str]:
    """The folder of each package that an entry point of the group `opdock.plugins` names."""
    folders: list[str] = []
    for entry in importlib.metadata.entry_points(group="opdock.plugins"):
        try:
            spec = importlib.util.find_spec(entry.module)
        except ImportError:
            spec = None
        if spec is None or not spec.submodule_search_locations:
            warnings.warn(
                f"the opdock plugin {entry.name!r} names {entry.value!r}, which is not a package",
                stacklevel=2,
            )
            continue
        folders.extend(spec.submodule_search_locations)
    return folders
