"""Reading a batch's file, JSON Lines or CSV, one record at a time."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, NoReturn, TextIO

from callgate import UsageError

MOST_LINE_CHARS = 32_000_000
_HEADER_WITHIN = 20
_MAPPINGS = ("context", "variables")
_UNDECODED = re.compile("[\udc80-\udcff]")
_NAME_THE_ENCODING = "Name its encoding, as in --encoding cp1250 or --encoding utf-16."


@dataclass(frozen=True)
class Record:
    line: int
    id: str | int | None
    question: Any
    context: dict[str, Any]
    variables: dict[str, Any]
    ignored: list[str]
    """The names of its other fields."""


@dataclass(frozen=True)
class BadLine:
    line: int
    problem: str


def read_records(path: Path, encoding: str) -> Iterator[Record | BadLine]:
    """Raises `UsageError` where the file as a whole cannot be read."""
    try:
        if not path.is_file():  # a pipe has no name by which a second attempt would know it
            raise UsageError(f"{path} is not a file.")
        with path.open(encoding=encoding, errors="surrogateescape") as file:
            lines = _lines(file)
            head = list(islice(lines, _HEADER_WITHIN))
            first = next((line.strip() for line in head if line.strip()), "")
            if "\0" in first:
                raise UnicodeError
            if first == "[" or first.startswith("[{"):
                raise UsageError(
                    f"{path} is a JSON array. Put each object on a line of its own, with no "
                    "brackets or commas between them, as `jq -c '.[]'` does."
                )
            is_json = path.suffix.lower() in (".jsonl", ".ndjson") or first.startswith("{")
            if header := None if is_json else _header(path, head):
                yield from _csv_records(chain(head, lines), *header)
            elif is_json or not first or any(line.lstrip().startswith('{"') for line in head):
                yield from _json_records(chain(head, lines))
            else:
                raise UsageError(
                    f'{path} must be JSON Lines, with an object such as {{"question": "..."}} on '
                    'each line, or CSV with a column headed "question".'
                )
    except UnicodeError:
        raise UsageError(
            f"{path} is not {encoding} text. {_NAME_THE_ENCODING} Save a workbook as CSV."
        ) from None
    except LookupError:
        raise UsageError(f"--encoding {encoding} is not known. Try utf-8 or cp1250.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def _lines(file: TextIO) -> Iterator[str]:
    """A line that is too long comes cut just above the limit."""
    while line := file.readline(MOST_LINE_CHARS + 2):
        rest = line
        while rest and not rest.endswith("\n"):
            rest = file.readline(MOST_LINE_CHARS)
        yield line.removeprefix("\ufeff")


def _json_records(lines: Iterator[str]) -> Iterator[Record | BadLine]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield _record(number, list(_json_object("It", _checked(line)).items()))
            except UsageError as error:
                yield BadLine(number, str(error))


def _header(path: Path, head: list[str]) -> tuple[int, str] | None:
    """The header's line, and the separator under which it has a column for the question."""
    for number, line in enumerate(head, 1):
        # With one column there is no separator, and a comma is part of the question.
        for separator in "\x1f,;\t|":
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                if "question" in map(_name, cells):
                    return number, separator
    return None


def _csv_records(lines: Iterator[str], start: int, separator: str) -> Iterator[Record | BadLine]:
    csv.field_size_limit(max(csv.field_size_limit(), MOST_LINE_CHARS))
    body = islice(lines, start - 1, None)
    rows = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    header: list[str] = []
    while True:
        number = start + rows.line_num
        try:
            if (row := next(rows, None)) is None:
                return
            cells = [_checked(cell).strip() for cell in row]
            header = header or cells
            if any(cells[len(header) :]):
                raise UsageError(f"It has more cells than the header. Quote any {separator!r}.")
            if any(cells) and cells != header:
                given = [(name, cell) for name, cell in zip(header, cells, strict=False) if cell]
                yield _record(number, given)
        except UsageError as error:
            yield BadLine(number, str(error))
        except csv.Error:
            # What the quotation swallowed may be parts of one question, so none of it is run.
            last = start + rows.line_num - 1
            lost = f", so all up to line {last} is left out" if last > number else ""
            yield BadLine(number, f"A quotation mark is misplaced or never closed{lost}.")


def _record(line: int, fields: list[tuple[str, Any]]) -> Record:
    known: dict[str, Any] = {}
    mappings: dict[str, dict[str, Any]] = {name: {} for name in _MAPPINGS}
    ignored = []
    for given, value in fields:
        name, _, key = given.strip().partition(".")
        if value is None:
            continue
        if given.isupper() or _name(key) == "user":  # else a header's capitals would lose the user
            key = _name(key)
        if (name := _name(name)) in mappings:
            mappings[name] |= {key: value} if key else _json_object(f"Its {name}", value)
        elif name not in ("id", "question") or key:
            ignored.append(given)
        elif known.setdefault(name, value) != value:
            raise UsageError(f"It has more than one {name}.")
    if "question" not in known:
        raise UsageError('It has no "question".')
    if type(known.get("id", "")) not in (str, int):
        raise UsageError("Its id must be text or a whole number.")
    return Record(line, known.get("id"), known["question"], **mappings, ignored=ignored)


def _json_object(subject: str, value: object) -> dict[str, Any]:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"JSON has no {constant}")

    try:
        value = json.loads(value, parse_constant=refuse) if isinstance(value, str) else value
    except json.JSONDecodeError as error:
        place = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
        raise UsageError(f"{subject} is not a JSON object: {place}.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{subject} is not a JSON object: {error}.") from None
    if not isinstance(value, dict):
        raise UsageError(f"{subject} is not a JSON object.")
    return value


def _checked(text: str) -> str:
    if len(text) > MOST_LINE_CHARS:
        raise UsageError(f"It is over {MOST_LINE_CHARS:,} characters long.")
    if _UNDECODED.search(text):
        raise UsageError(f"It is in another encoding. {_NAME_THE_ENCODING}")
    return text


def _name(cell: str) -> str:
    return cell.strip().lower()
