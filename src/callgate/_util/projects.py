"""Which project a file belongs to, and where that project keeps its data."""

import hashlib
import inspect
import json
import os
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import platformdirs

MARKER = ".callgate-project"
"""Written by `callgate new`. Such a project has nothing in the user's data folder."""

_FOLDER = ".callgate"


def data_folder(file: str | os.PathLike[str]) -> Path:
    """The private folder for the data of the project that holds `file`, usually `__file__`.

    That is `.callgate` in the project's root, made at first need. The bundled agents use the
    user's data folder, and an installed or read-only project gets a folder inside that one.
    """
    return Project.of(file).folder()


def user_folder() -> Path:
    return platformdirs.user_data_path("callgate", appauthor=False)


def bundled_root() -> Path:
    """The folder of the bundled application: in the wheel, or the checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "_starter" if (package / "_starter").is_dir() else package.parents[1]


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def of(cls, file: str | os.PathLike[str]) -> Self:
        """The nearest folder above it that has the agents, or else the file's own."""
        path = Path(file).resolve()
        for folder in path.parents:
            if folder.name in ("site-packages", "dist-packages"):
                break
            has_agents = folder / "agents" == path.parent or _has(folder, "agents/__init__.py")
            if has_agents or _has(folder, MARKER):
                return cls(folder)
            if _has(folder, ".git") or _has(folder, "pyproject.toml"):
                break
        return cls(path.parent)

    @classmethod
    def of_caller(cls) -> Self:
        """That of the module whose top-level code is running.

        Where that is a launcher, such as uvicorn, it is that of the function that called callgate.
        """
        frame, files = inspect.currentframe(), []
        while frame:
            if not frame.f_globals.get("__name__", "").startswith("callgate."):
                files.append(Path(frame.f_globals.get("__file__") or "interactive"))
                if frame.f_code.co_name == "<module>":
                    is_script = files[-1].suffix == ".py" and files[-1].is_file()
                    return cls.of(files[-1 if is_script and not _is_installed(files[-1]) else 0])
            frame = frame.f_back
        return cls.of(files[0])

    @property
    def is_bundled(self) -> bool:
        return self.root == bundled_root()

    def folder(self) -> Path:
        folder = self.root / _FOLDER
        if self.is_bundled:
            folder = user_folder()
        elif _is_installed(self.root) or not os.access(
            folder if os.path.lexists(folder) else self.root, os.W_OK
        ):
            digest = hashlib.sha256(os.fsencode(self.root)).hexdigest()[:12]
            folder = user_folder() / "projects" / f"{self.root.name}-{digest}"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.name == _FOLDER and not _has(folder, ".gitignore"):
            (folder / ".gitignore").write_text("*\n")
        return folder

    def own_file(self, name: str) -> Path:
        """Where to keep a file, if the one of that name in the user's folder is not ours."""
        return self.folder() / "bundled" / name if self.is_bundled else self.folder() / name

    def claim(self, what: str, *, if_free: bool) -> str | None:
        """Earlier releases kept every project's data in the user's folder. Each part has one owner.

        Returns "new" if this project has just become the owner, and "held" if it already was.
        """
        from filelock import FileLock

        path = user_folder() / "owners.json"
        if_free = if_free or self.is_bundled
        if _has(self.root, MARKER) or not (if_free or _has(path.parent, path.name)):
            return None
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock"), timeout=30):
            owners = json.loads(path.read_bytes()) if path.exists() else {}
            owner = owners.get(what)
            if not (self._is(owner) if owner else if_free):
                return None
            owners[what] = self._identity()
            if owners[what] != owner:
                path.with_suffix(".new").write_text(json.dumps(owners, indent=2))
                path.with_suffix(".new").replace(path)
        return "held" if owner else "new"

    def _identity(self) -> dict[str, str]:
        if self.is_bundled:
            return {"root": "bundled", "id": ""}
        if not _id_in(folder := self.folder()):
            (folder / "id").write_text(secrets.token_hex(16))
        return {"root": str(self.root), "id": _id_in(folder)}

    def _is(self, owner: dict[str, str]) -> bool:
        """A project that was moved is known by its id. A copy is not, while the original stands."""
        mine = self._identity()
        moved = mine["id"] == owner["id"] != _id_in(Path(owner["root"], _FOLDER))
        return moved or mine["root"] == owner["root"]


def _id_in(folder: Path) -> str:
    with suppress(OSError):
        return (folder / "id").read_text()
    return ""


def _has(folder: Path, name: str) -> bool:
    return os.path.lexists(folder / name)  # unlike Path.exists, False where it may not look


def _is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
