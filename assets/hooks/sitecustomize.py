"""Loaded by every Python that a check starts, because devdeck puts this folder on PYTHONPATH.

It has to be quick and quiet, so the code for a runner is loaded only once that runner is.
"""

from __future__ import annotations

import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

HERE = os.path.dirname(os.path.abspath(__file__))
# Each runner's module, and ours that watches it.
WATCHERS = {"_pytest.config": "devdeck_pytest", "unittest.runner": "devdeck_unittest"}


class RunnerFinder:
    """Hands a runner's module to its watcher as soon as it has been imported."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in WATCHERS:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_watch(module: ModuleType) -> None:
            execute(module)
            # A program may have cleared its path, or the check may be over.
            if HERE in sys.path and os.path.isdir(HERE):
                __import__(WATCHERS[name]).watch(module)

        spec.loader.exec_module = execute_and_watch  # type: ignore[method-assign]
        return spec


def load_the_usual_one() -> None:
    """This file hides the environment's own sitecustomize, such as Debian's."""
    from importlib.machinery import PathFinder

    spec = PathFinder.find_spec("sitecustomize", sys.path[sys.path.index(HERE) + 1 :])
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


def start() -> None:
    import devdeck_tree

    devdeck_tree.redirect()
    atexit.register(devdeck_tree.report_strays)
    sys.meta_path.insert(0, RunnerFinder())
    load_the_usual_one()


start()
