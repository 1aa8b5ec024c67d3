"""A file or a web page as sections: Markdown, text, HTML, Word or PDF."""

import re
import zipfile
from io import BytesIO
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urldefrag, urlsplit

from shop.database import ShopError
from shop.download import download, host_of
from shop.pages import pdf
from shop.pages.sections import PAGE_BYTES, Section, of_html, of_lines, of_text
from shop.text import one_line

DOCUMENT_BYTES = 20_000_000
"""Of Word and PDF files, which may hold pictures. No file may be larger."""
_WORD_XML_BYTES = 20_000_000
_MARKDOWN = (".md", ".markdown")
_HTML = (".html", ".htm")
_BY_MEDIA_TYPE = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/markdown": ".md",
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
}


def read(name: str, data: bytes, encoding: str = "utf-8") -> list[Section]:
    """The sections of a file, with `name` as their source. Its ending says what kind it is.

    Raises `ShopError`, in words for the owner, where there is no text to be had.
    """
    path = PurePosixPath(name := one_line(name))
    return _read(name, name, path.suffix.lower(), _title(path), data, encoding)


def read_file(path: Path, name: str, encoding: str = "utf-8") -> list[Section]:
    try:
        with path.open("rb") as file:
            return read(name, file.read(DOCUMENT_BYTES + 1), encoding)
    except OSError as error:
        raise ShopError(f"Cannot read {path}: {error.strerror}.") from None


def read_address(url: str, encoding: str = "utf-8") -> list[Section]:
    """The address becomes the sections' source, which customers get as a link."""
    host, file = host_of(url), BytesIO()
    if len(url) > 1_000:
        raise ShopError(f"The address at {host} has over 1,000 characters, the limit.")
    sent = download(url, file, DOCUMENT_BYTES)
    path = PurePosixPath(unquote(urlsplit(url).path))
    kind = _BY_MEDIA_TYPE.get(sent.media_type) or path.suffix.lower()
    name, source = one_line(f"{host}{path}"), urldefrag(url).url
    title = _title(path) or host
    return _read(name, source, kind, title, file.getvalue(), sent.charset or encoding)


def _title(path: PurePosixPath) -> str:
    return one_line(re.sub("[-_]+", " ", path.stem)).capitalize()


def _read(
    name: str, source: str, kind: str, title: str, data: bytes, encoding: str
) -> list[Section]:
    if kind not in (*_MARKDOWN, *_HTML, ".txt", ".text", ".docx", ".pdf", ""):
        raise ShopError(f"{name} is not read. Save it as .docx, .pdf, .html, .md or .txt.")
    most = DOCUMENT_BYTES if kind in (".docx", ".pdf") else PAGE_BYTES
    if len(data) > most:
        raise ShopError(f"{name} is over {most // 10**6} MB, the limit for its kind.")
    if kind == ".pdf":
        found = of_lines(pdf.lines(name, data, PAGE_BYTES), source, title)
    elif kind == ".docx":
        found = of_html(_word_as_html(name, data), source, title)
    elif kind in _HTML:
        found = of_html(_decoded(name, data, encoding), source, title)
    else:
        found = of_text(_decoded(name, data, encoding), source, title, markdown=kind in _MARKDOWN)
    if not found:
        raise ShopError(f"{name} has no text.")
    return found


def _decoded(name: str, data: bytes, encoding: str) -> str:
    try:
        text = "\n".join(data.decode(encoding).removeprefix("\ufeff").splitlines())
    except LookupError:
        raise ShopError(f"There is no encoding {encoding!r}.") from None
    except UnicodeError:
        raise ShopError(
            f"{name} is not {encoding} text. Name its encoding, as in --encoding cp1250."
        ) from None
    if "\0" in text:
        raise ShopError(f"{name} is not {encoding} text. If it is UTF-16, add --encoding.")
    return text


def _word_as_html(name: str, data: bytes) -> str:
    import mammoth  # type: ignore[import-untyped]

    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            parts = [part for part in archive.infolist() if "/media/" not in part.filename]
            if sum(part.file_size for part in parts) > _WORD_XML_BYTES:
                raise ShopError(f"{name} unpacks to over {_WORD_XML_BYTES // 10**6} MB, the limit.")
            with zipfile.ZipFile(visible := BytesIO(), "w") as copy:
                for part in parts:  # mammoth ignores the mark for hidden text
                    xml = re.sub(rb"<w:vanish\s*/>", b"<w:strike/>", archive.read(part))
                    copy.writestr(part.filename, xml)
        converted = mammoth.convert_to_html(
            visible,
            style_map="p[style-name='Title'] => h1:fresh",
            include_embedded_style_map=False,
            convert_image=lambda image: [],
        )
    except ShopError:
        raise
    except Exception:  # mammoth has no error class for a damaged file
        raise ShopError(f"{name} is not a Word file, or is damaged or has a password.") from None
    return str(converted.value)
