"""Finds a model's GGUF file: on disk, or downloaded and converted once."""

import json
import re
import shutil
import sys
from pathlib import Path

import filelock
import platformdirs
import psutil  # type: ignore[import-untyped]

from callgate import ModelError
from callgate._local import download

DEFAULT = "HuggingFaceTB/SmolLM3-3B"

_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/((?:\w[\w.+-]*/)*\w[\w.+-]*\.gguf))?", re.I)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("callgate", appauthor=False)


def resolve(name: str) -> str:
    """A file's absolute path, or a name on the Hub as it is. Fetches nothing."""
    path, is_gguf = Path(name).expanduser(), name.lower().endswith(".gguf")
    if is_gguf and path.is_file():
        return str(path.resolve())
    if (match := _HUB_NAME.fullmatch(name)) and is_gguf == bool(match[2]):
        return name
    if is_gguf:
        raise ModelError(f"There is no model file {name}.")
    raise ModelError(
        f"'local:{name}' names no model. Use local, local:FILE.gguf or local:OWNER/REPO/FILE.gguf."
    )


def gguf_file(name: str) -> Path:
    """`name` comes from `resolve`. The file appears whole or not at all."""
    match = _HUB_NAME.fullmatch(name)
    if match is None:
        return Path(name)
    repository, file = match.groups()
    folder = cache_folder() / "models" / repository.replace("/", "--")
    target = folder / (file or "model-Q4_0.gguf")
    if target.exists():
        return target
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / "lock"):  # another process may be fetching it
            if target.exists():
                return target
            if file:
                _announce(repository, [file], folder, converted=False)
                return download.fetch(repository, file, folder)
            _build(repository, folder / "source", target)
    except OSError as error:
        raise ModelError(f"Cannot keep the model in {folder}: {error}.") from error
    return target


def _build(repository: str, sources: Path, target: Path) -> None:
    from callgate._local import convert

    files = {"config.json": download.fetch(repository, "config.json", sources)}
    config = json.loads(files["config.json"].read_bytes())
    convert.pre_tokenizer(config)
    weights, template = ["model.safetensors"], "tokenizer_config.json"
    if config["model_type"] == "smollm3":
        index = download.fetch(repository, "model.safetensors.index.json", sources)
        weights = sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
        template = "chat_template.jinja"
    _announce(repository, weights, sources, converted=True)
    for name in ("tokenizer.json", template):
        files[name] = download.fetch(repository, name, sources)
    shards = (download.fetch(repository, Path(name).name, sources) for name in weights)
    unfinished = sources / "unfinished.gguf"
    sources.mkdir(exist_ok=True)
    try:
        convert.convert(files, shards, unfinished)
    except (ValueError, KeyError) as error:
        shutil.rmtree(sources, ignore_errors=True)
        raise ModelError(f"The files of {repository} cannot be converted: {error}.") from error
    unfinished.replace(target)
    shutil.rmtree(sources, ignore_errors=True)


def _announce(repository: str, names: list[str], folder: Path, *, converted: bool) -> None:
    """Prints the download's size and time, or refuses it if disk or memory will not do."""
    size = sum(download.size_of(repository, name) for name in names) / 1e9
    model = size / 3 if converted else size
    disk = size + model * converted - sum(f.stat().st_size for f in folder.rglob("*")) / 1e9
    for what, needed, there in (
        (f"free disk in {folder}", disk, shutil.disk_usage(cache_folder()).free / 1e9),
        ("memory", 2 * model if converted else model, psutil.virtual_memory().total / 1e9),
    ):
        if needed > there:
            raise ModelError(f"{repository} needs {needed:.1f} GB of {what}: there is {there:.1f}.")
    minutes = max(1, round(size * (80 + 10 * converted) / 60))
    note = f"Preparing {repository}, once: {size:.1f} GB, about {minutes} min at 100 Mbit/s."
    print(note, file=sys.stderr)
