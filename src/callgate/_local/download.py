"""Downloads a file from the Hugging Face Hub, and resumes where it was interrupted.

`hf_hub_download` starts again from the first byte, and a model has gigabytes. The libraries are
imported late, since most runs download nothing.
"""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from callgate import ModelError

_ATTEMPTS = 5
"""In a row, without receiving anything."""


def size_of(repository: str, name: str) -> int:
    import huggingface_hub as hub

    with _explained(repository, name):
        return hub.get_hf_file_metadata(hub.hf_hub_url(repository, name)).size or 0


def fetch(repository: str, name: str, folder: Path) -> Path:
    """The file in `folder`, or in the Hub's own cache if it is there already."""
    import huggingface_hub as hub

    target = folder / name
    if target.exists():
        return target
    if isinstance(cached := hub.try_to_load_from_cache(repository, name), str):
        return Path(cached)
    url = hub.hf_hub_url(repository, name)
    with _explained(repository, name):
        remote = hub.get_hf_file_metadata(url)
        version = re.sub(r"\W", "", remote.etag or "")  # parts of two versions must not be joined
        part = target.with_name(f"{target.name}.{version}.part")
        part.parent.mkdir(parents=True, exist_ok=True)
        part.touch()
        _complete(url, part, remote.size, name)
    return part.replace(target)


def progress(*items: Any, **options: Any) -> Any:
    """A progress bar on stderr. In a log or a notebook it is drawn less often."""
    from tqdm import tqdm  # type: ignore[import-untyped]

    return tqdm(*items, mininterval=0.2 if sys.stderr.isatty() else 5, **options)


def _complete(url: str, part: Path, size: int | None, name: str) -> None:
    import httpx2

    failures = 0
    while (start := part.stat().st_size) != size:
        try:
            _append(url, part, size, name)
            break
        except httpx2.TransportError:
            failures = 1 if part.stat().st_size > start else failures + 1
            if failures == _ATTEMPTS:
                raise
            time.sleep(1)
    if size is not None and (received := part.stat().st_size) != size:
        part.unlink()
        raise ValueError(f"got {received} bytes, and expected {size}")


def _append(url: str, part: Path, size: int | None, name: str) -> None:
    import huggingface_hub as hub

    start = part.stat().st_size
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    opted_out = os.environ.get("HF_HUB_DISABLE_IMPLICIT_TOKEN", "").upper()
    if opted_out not in ("1", "ON", "YES", "TRUE") and (token := hub.get_token()):
        headers["Authorization"] = f"Bearer {token}"  # the client drops it for another host
    seconds = float(os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT") or 30)
    with hub.get_session().stream("GET", url, headers=headers, timeout=seconds) as response:
        hub.hf_raise_for_status(response)
        if response.status_code != 206:  # the server sends the whole file
            start = 0
        with (
            part.open("ab" if start else "wb") as file,
            progress(desc=name, initial=start, total=size, unit="B", unit_scale=True) as bar,
        ):
            for chunk in response.iter_bytes():
                bar.update(file.write(chunk))


@contextmanager
def _explained(repository: str, name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the Hub's client lets its HTTP library's errors through
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404):
            problem = f"HTTP {status}. Check the name, and set HF_TOKEN if it is private"
        else:
            cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
            problem = f"{cause}. Run again to continue the download"
        raise ModelError(f"Cannot download {repository}/{name}: {problem}.") from error
