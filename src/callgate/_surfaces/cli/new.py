"""`callgate new DIR`: a project of your own, starting from the bundled application."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from callgate._core.errors import UsageError
from callgate._surfaces.cli.common import say
from callgate._surfaces.cli.main import bundled_root

_APPLICATION = ("agents", "tools", "prompts")
_STRAYS = ("__pycache__/*", ".*", "*.db", "*.db-*", "*~")  # what a checkout may have collected
# The templates have a suffix so that git, pytest and pip do not take them for this project's own.
_TEMPLATES = Path(__file__).resolve().parents[1] / "template"
_TESTS = ("tests/__init__.py", "tests/test_agents.py")
_EXTRAS = ("README.md", ".gitignore", ".env.example")


def new(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="Made if it does not exist.")],
) -> None:
    """Start a project: agents, tools, prompts and a test. No file is ever overwritten."""
    root = bundled_root()
    files = {
        path.relative_to(root).as_posix(): path
        for folder in _APPLICATION
        for path in sorted((root / folder).rglob("*"))
        if path.is_file() and not any(map(path.match, _STRAYS))
    }
    files |= {name: _template(name) for name in _TESTS}
    if taken := _obstacles(directory, list(files)):
        more = f" and {len(taken) - 3} more" if len(taken) > 3 else ""
        raise UsageError(
            f"Nothing was written, as there is already {', '.join(taken[:3])}{more}."
            " Choose another folder."
        )
    kept = [name for name in _EXTRAS if os.path.lexists(directory / name)]
    files |= {name: _template(name) for name in _EXTRAS if name not in kept}
    try:
        for name, source in files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            with (directory / name).open("xb") as copy:
                copy.write(source.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot write {error.filename or directory}: {error.strerror}.") from None

    say(f"Wrote {len(files)} files to {directory}.")
    if kept:
        say(f"Left as they were: {', '.join(kept)}.")
    say(
        f"\n  cd {shlex.quote(str(directory))}\n  pip install pytest\n  pytest\n"
        '  callgate shop ask "How much is the keyboard?"'
    )


def _template(name: str) -> Path:
    return _TEMPLATES / f"{Path(name).name.lstrip('.')}.txt"


def _obstacles(directory: Path, names: list[str]) -> list[str]:
    """What is in the way: anything where a file goes, and anything but a folder where one goes."""
    files = {directory / name for name in names}
    folders = {parent for path in files for parent in path.parents}
    return sorted(
        str(path)
        for path in files | folders
        if os.path.lexists(path) and (path in files or not path.is_dir())
    )
