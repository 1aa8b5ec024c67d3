"""What a notebook shows. All text passes through `escape`."""

from collections.abc import Iterable, Sequence
from html import escape

Line = tuple[str, str]
"""Who speaks, and what they say."""

# Inline styles and translucent colours suit light and dark themes. The classes keep MathJax from
# reading "$5 and $6" as a formula.
_BOX = '<div class="tex2jax_ignore mathjax_ignore" style="font-size:13px;line-height:1.45">{}</div>'
_LINE = (
    '<div style="border-left:3px solid {colour};background:{colour}14;margin:3px 0;padding:3px 8px;'
    'white-space:pre-wrap;overflow-wrap:anywhere;font-family:{font}">{label}{text}</div>'
)
_CELL = "text-align:left;vertical-align:top;padding:4px 6px;max-width:none"
_COLOURS = {
    "user": "#3b82f6",
    "call": "#a855f7",
    "tool": "#14b8a6",
    "ok": "#14b8a6",
    "assistant": "#22c55e",
    "answer": "#22c55e",
    "passed": "#22c55e",
    "failed": "#ef4444",
}
_GREY, _AMBER = "#888888", "#f59e0b"
_TROUBLE = ("pending", "error", "timeout", "unknown", "refused", "declined", "expired")


def html_box(lines: Iterable[Line]) -> str:
    return _BOX.format(_lines(lines))


def html_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return "".join(f'<{tag} style="{_CELL}">{escape(cell)}</{tag}>' for cell in cells)

    lines = [row("th", columns), *(row("td", cells) for cells in rows)]
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return _BOX.format(f'<table style="font-size:inherit">{body}</table>')


def html_columns(
    note: str, labels: Sequence[str], rows: Iterable[tuple[str, Sequence[Iterable[Line]]]]
) -> str:
    """A column for each label. Each row has a heading, and the lines of its cells."""
    heads = "".join(f'<th style="{_CELL}">{escape(str(label))}</th>' for label in labels)
    body = [f"<tr>{heads}</tr>"]
    for heading, cells in rows:
        body.append(
            f'<tr style="background:{_GREY}22"><th colspan="{len(cells)}" style="{_CELL}">'
            f'{escape(heading)}</th></tr><tr style="background:none">'
        )
        body += [*(f'<td style="{_CELL}">{_lines(lines)}</td>' for lines in cells), "</tr>"]
    table = (
        f'<table style="width:100%;table-layout:fixed;font-size:inherit">{"".join(body)}</table>'
    )
    return _BOX.format(f"<p>{escape(note)}</p>{table}")


def _lines(lines: Iterable[Line]) -> str:
    return "".join(
        _LINE.format(
            colour=_COLOURS.get(who, _AMBER if who in _TROUBLE else _GREY),
            font="monospace" if who in ("call", "tool") or text.startswith("{") else "inherit",
            label=who and f"<b>{escape(who)}</b> ",
            text=escape(text),
        )
        for who, text in lines
    )
