"""`callgate new DIR`: a project of your own, minimal or a copy of the bundled application."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from callgate import UsageError
from callgate._cli.common import say
from callgate._util.projects import MARKER, bundled_root

_APPLICATION = ("agents", "tools", "prompts", "safari", "shop")
_STRAYS = ("__pycache__/*", ".*", "*.db", "*.db-*", "*~")  # what a checkout may have collected
# The templates have a suffix so that git, pytest and pip do not take them for this project's own.
_TEMPLATES = Path(__file__).resolve().with_name("template")
_DOT_FILES = (".gitignore", ".env.example", MARKER)
_EXTRAS = ("README.md", *_DOT_FILES)
_FIRST = {
    "minimal": 'callgate assistant ask "How many lamps are in stock?"',
    "full": 'callgate shop ask "How much is the keyboard?"',
}


def new(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="Made if it does not exist.")],
    minimal: Annotated[
        bool, typer.Option("--minimal", help="One tool, one prompt, one eval and one test.")
    ] = False,
) -> None:
    """Start a project. Use --minimal for an agent of your own.

    Without it, you get a copy of the shop and safari assistants. No file is ever overwritten.
    """
    kind = "minimal" if minimal else "full"
    files = {name: _TEMPLATES / f"{name[1:]}.txt" for name in _DOT_FILES}
    files |= {name.removesuffix(".txt"): path for name, path in _files(_TEMPLATES / kind, ".")}
    if not minimal:
        files |= _files(bundled_root(), *_APPLICATION)
    kept = [name for name in _EXTRAS if os.path.lexists(directory / name)]
    files = {name: path for name, path in files.items() if name not in kept}
    if taken := _obstacles(directory, list(files)):
        more = f" and {len(taken) - 3} more" if len(taken) > 3 else ""
        raise UsageError(
            f"Nothing was written, as there is already {', '.join(taken[:3])}{more}."
            " Choose another folder."
        )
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
    say(f"\n  cd {shlex.quote(str(directory))}\n  pip install pytest\n  pytest\n  {_FIRST[kind]}")


def _files(root: Path, *folders: str) -> list[tuple[str, Path]]:
    return [
        (path.relative_to(root).as_posix(), path)
        for folder in folders
        for path in sorted((root / folder).rglob("*"))
        if path.is_file() and not any(map(path.match, _STRAYS))
    ]


def _obstacles(directory: Path, names: list[str]) -> list[str]:
    """What is in the way: anything where a file goes, and anything but a folder where one goes."""
    files = {directory / name for name in names}
    folders = {parent for path in files for parent in path.parents}
    return sorted(
        str(path)
        for path in files | folders
        if os.path.lexists(path) and (path in files or not path.is_dir())
    )
