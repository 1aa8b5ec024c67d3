"""A CSV, XLSX or XML file as rows of text."""

import csv
import re
import warnings
import zipfile
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from shop.database import ShopError
from shop.importing import feeds, terms
from shop.importing.layouts import HEADER_ROWS, Layout, Options, best_layout

MAX_BYTES = 200_000_000
MAX_CELL_CHARS = 2_000_000
MAX_COLUMNS = 2_000


@dataclass
class Sheet:
    name: str
    layout: Layout
    rows: Iterator[list[str]]
    """From the first row of the file, so that their numbers are a spreadsheet's."""
    separator: str | None = None
    tab: str = ""
    """Its name in a workbook."""


def sheets(path: Path, options: Options) -> Iterator[Sheet]:
    try:
        if not path.is_file():
            raise ShopError(f"{path}: there is no such file.")
        _check_size(path, path.stat().st_size)
        if path.suffix.lower() in (".xls", ".ods", ".numbers", ".zip", ".gz", ".pdf"):
            raise ShopError(f"{path.name}: only CSV and XLSX files, and XML feeds, are read.")
        with path.open("rb") as file:
            start = file.read(1000)
    except OSError as error:
        raise ShopError(f"{path}: {error.strerror}.") from None
    if path.suffix.lower() in (".xlsx", ".xlsm") or start.startswith(b"PK\3\4"):
        yield from _workbook(path, options)
        return
    if path.suffix.lower() == ".xml" or feeds.XML_START.match(start):
        yield Sheet(path.name, *feeds.read(path, options))
        return
    # The separator is the one under which the headers make most sense.
    layouts = {}
    for separator in ",;\t|":
        with closing(_csv_rows(path, options.encoding, separator, strict=False)) as rows:
            layouts[separator] = best_layout(islice(rows, HEADER_ROWS), options)
    separator = max(layouts, key=lambda each: layouts[each].score)
    body = _csv_rows(path, options.encoding, separator, strict=True)
    yield Sheet(path.name, layouts[separator], body, separator)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ShopError(
            f"{path.name} holds {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES // 10**6} MB"
            " (for XLSX, unpacked). Export fewer columns, or split the file."
        )


def _csv_rows(
    path: Path, encoding: str, separator: str, *, strict: bool
) -> Generator[list[str], None, None]:
    csv.field_size_limit(MAX_CELL_CHARS)
    number = 0
    try:
        with path.open(encoding=encoding, newline="") as file:
            lines = (line.removeprefix("\ufeff") for line in file)
            for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict):
                number += 1
                yield _check_width(path, number, row) if strict else row[:MAX_COLUMNS]
    except UnicodeError:
        raise ShopError(
            f"{path.name} is not {encoding} text. Name its encoding with --encoding: Polish Excel"
            " saves CSV as cp1250 (--encoding cp1250), and 'Unicode text' as utf-16."
        ) from None
    except LookupError:
        raise ShopError(f"--encoding {encoding} is not known. Try utf-8 or cp1250.") from None
    except OSError as error:
        raise ShopError(f"{path}: {error.strerror}.") from None
    except csv.Error as error:
        if strict:  # otherwise this may just be the wrong separator
            raise ShopError(
                f"{path.name}, row {number + 1}: a quotation mark is misplaced or never closed,"
                f" or the file is cut short ({error})."
            ) from None


def _check_width(path: Path, number: int, row: list[str]) -> list[str]:
    if len(row) > MAX_COLUMNS:
        raise ShopError(f"{path.name}, row {number}: the limit is {MAX_COLUMNS} columns.")
    return row


def _workbook(path: Path, options: Options) -> Iterator[Sheet]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            book = load_workbook(path, read_only=True, data_only=True)
    except ShopError:
        raise
    except Exception:  # openpyxl has no error class for a damaged file
        raise _damaged(path) from None
    with closing(book):
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in visible:
            name = path.name if len(visible) == 1 else f"{path.name} ({sheet.title})"
            layout = best_layout(islice(_xlsx_rows(path, sheet), HEADER_ROWS), options)
            yield Sheet(name, layout, _xlsx_rows(path, sheet), tab=sheet.title)


def _xlsx_rows(path: Path, sheet: Any) -> Iterator[list[str]]:
    try:
        sheet.reset_dimensions()  # some programs state a wrong size
        for number, row in enumerate(sheet.iter_rows(), 1):
            yield _check_width(path, number, [_text(cell) for cell in row])
    except ShopError:
        raise
    except Exception:
        raise _damaged(path) from None


def _damaged(path: Path) -> ShopError:
    return ShopError(f"{path.name} is not an XLSX file, or it is damaged or has a password.")


def _text(cell: Any) -> str:
    """A cell as text that cannot be misread."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    shown = cell.number_format or ""
    if "%" in shown:
        return f"{value * 100:.10g}%"
    if re.fullmatch("0{2,20}", shown) and isinstance(value, int):  # a code with leading zeros
        return str(value).zfill(len(shown))
    text = str(value) if isinstance(value, int) else f"{value:.15g}"
    if abs(value) < 1e12 and re.search(r"0\.00(?![0#])", shown):  # the price is what Excel shows
        text = str(Decimal(text).quantize(Decimal("0.01"), ROUND_HALF_UP))
    elif re.search(r"\.\d{3}$", text):
        text += "0"  # 1.299 might be taken for thousands
    return f"{text} {_unit(shown)}".rstrip()


_DOLLAR_LOCALES = {"1009": "CAD", "C0C": "CAD", "C09": "AUD", "1409": "NZD", "80A": "MXN"}
_DOLLAR_LOCALES |= {"en-CA": "CAD", "fr-CA": "CAD", "en-AU": "AUD", "en-NZ": "NZD", "es-MX": "MXN"}


@lru_cache(maxsize=256)
def _unit(shown: str) -> str:
    """What a number format writes beside an amount, such as "zł", [$zł-415] or "tys. zł netto"."""
    shown = re.sub(r"[_*].", "", shown.partition(";")[0])  # "_€" is only a space of that width
    shown = re.sub(r"\[\$\$-([^\]]*)\]", lambda sign: _DOLLAR_LOCALES.get(sign[1], "$"), shown)
    shown = re.sub(r"\[(?:\$([^-\]]*))?[^\]]*\]", r" \1 ", shown).replace("\\", "")
    unit = " ".join(re.sub(r'"([^"]*)"|General|[#0?][#0?,. ]*(?:E\+0+)?', r" \1 ", shown).split())
    said = terms.read(unit)[0]
    if re.search(r"[#0][, ]*,(?![#0,])", shown):  # the format itself divides by a thousand
        return " ".join(terms.CURRENCY.findall(unit))
    return unit if said.currencies or said.taxes else ""
