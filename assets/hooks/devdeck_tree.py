"""Making Python import the code of the tree that is checked, and saying so when it did not."""

from __future__ import annotations

import os
import sys

from devdeck_report import HERE, Report, asked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The tree that is checked comes first. The others are those that it is a copy of.
TREES = [tree + "/" for tree in asked("trees")]
CHANGED = [path for path in asked("changed") if path.endswith(".py")]
REDIRECTED: list[str] = []


def tell(**fields: object) -> None:
    try:
        report = Report()
    except OSError:
        # The check is over, and this process has outlived it.
        return
    report.write(**fields)
    os.close(report.file)


def is_installed(path: str) -> bool:
    return "/site-packages" in path or "/dist-packages" in path


def counterpart(path: str) -> str | None:
    """For source in one of the other trees, its place in this one."""
    if not TREES or (path + "/").startswith(TREES[0]) or is_installed(path):
        return None
    # pixi keeps Python itself inside the project.
    if path.startswith(os.path.realpath(os.path.dirname(os.__file__)) + "/"):
        return None
    for other in TREES[1:]:
        if (path + "/").startswith(other):
            return os.path.normpath(TREES[0] + path[len(other) :])
    return None


def moved(path: str) -> str:
    here = counterpart(os.path.realpath(path))
    if here is not None and (os.path.exists(here) or os.path.exists(here + ".py")):
        if not REDIRECTED:
            tell(kind="redirected")
        REDIRECTED.append(path)
        return here
    return path


def redirect() -> None:
    """An editable install in an environment outside the project leads to the user's own tree."""
    if len(TREES) < 2:
        return
    standard = os.path.dirname(os.path.dirname(os.__file__))
    sys.path[:] = [path if path.startswith(standard) else moved(path) for path in sys.path]
    for name, module in list(sys.modules.items()):
        # This is how setuptools installs a project that has no `src` folder.
        if name.startswith("__editable__"):
            places = getattr(module, "MAPPING", {})
            places.update({package: moved(path) for package, path in places.items()})
    if REDIRECTED and CHANGED and hasattr(sys, "addaudithook"):
        sys.addaudithook(notice_unhooked_child)


def notice_unhooked_child(event: str, arguments: tuple[Any, ...]) -> None:
    """A program of this environment that is started without our folder on its path is not redirected."""
    if event != "subprocess.Popen":
        return
    program, _, _, environment = arguments
    is_ours = os.path.dirname(os.fsdecode(program)) == os.path.dirname(sys.executable)
    if is_ours and HERE not in (os.environ if environment is None else environment).get("PYTHONPATH", ""):
        tell(kind="stray", file=REDIRECTED[0])


def original_of_installed(file: str) -> str | None:
    """The changed file that an installed one is a copy of."""
    inner = file.rpartition("-packages/")[2]
    for path in CHANGED:
        if path == inner or path.endswith("/" + inner):
            folder = TREES[0] + path[: -len(inner)]
            is_top = os.path.basename(folder.rstrip("/")) in ("src", "lib", "python") or any(
                os.path.exists(folder + manifest) for manifest in ("pyproject.toml", "setup.py")
            )
            if is_top and not os.path.exists(folder + "__init__.py"):
                return TREES[0] + path
    return None


def content(file: str) -> bytes | None:
    try:
        with open(file, "rb") as opened:
            return opened.read()
    except OSError:
        return None


def report_strays() -> None:
    """Names each module that was loaded in place of a changed file."""
    names = {os.path.basename(path) for path in CHANGED}
    for module in list(sys.modules.values()):
        try:
            # A lazy module would be loaded by any other way of asking.
            file = object.__getattribute__(module, "__dict__").get("__file__")
        except AttributeError:
            continue
        if not isinstance(file, str) or os.path.basename(file) not in names:
            continue
        file = os.path.realpath(file)
        ours = original_of_installed(file) if is_installed(file) else counterpart(file)
        if ours is not None and content(ours) != content(file):
            tell(kind="stray", file=file)
