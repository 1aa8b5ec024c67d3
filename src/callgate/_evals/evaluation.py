"""What `evaluate` returns, as a table and as a plot."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any, TypeAlias

from callgate import Run, UsageError
from callgate._util.html import Line, html_columns, html_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row: TypeAlias = dict[str, Any]

_ANSWER_CHARS = 200


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """How each model did. `rows` and `summary` are lists of dicts, as pandas takes them."""

    rows: list[Row]
    """One for each play of a conversation: `model`, `name`, `passed`, `score`, `problems`, `steps`,
    `seconds`, `tokens`, `cost`, `calls`, `answers` and `runs`."""
    note: str = ""
    """What a reader should know about the tools that did not run."""

    @property
    def summary(self) -> list[Row]:
        """One for each model: `model`, `passed`, `total`, `pass_rate`, the mean `score`, and the
        sums of `steps`, `seconds`, `tokens` and `cost`. A sum is `None` if any part is unknown."""
        return [
            {
                "model": model,
                "passed": sum(row["passed"] for row in rows),
                "total": len(rows),
                "pass_rate": mean(row["passed"] for row in rows),
                "score": mean(row["score"] for row in rows),
                **totals(
                    [run for row in rows for run in row["runs"]],
                    sum(row["seconds"] for row in rows),
                ),
            }
            for model, rows in by_model(self).items()
        ]

    def plot(self) -> "Figure":
        """Each model's pass rate, score and seconds, for a notebook to show or for `savefig`."""
        try:
            from matplotlib import pyplot
        except ImportError:
            raise UsageError("A plot needs matplotlib: pip install matplotlib.") from None
        summary = self.summary
        places, scored = range(len(summary)), _is_scored(self)
        size = 9, 1 + 0.5 * len(summary)
        figure, axes = pyplot.subplots(
            1, 2 + scored, figsize=size, sharey=True, layout="constrained"
        )
        bars = axes[0].barh(places, [each["pass_rate"] for each in summary], height=0.5)
        axes[0].bar_label(
            bars, [f"{each['passed']}/{each['total']}" for each in summary], padding=3
        )
        axes[0].set(title="Passed", xlim=(0, 1.2))
        axes[0].set_xticks([0, 0.5, 1], ["0%", "50%", "100%"])
        axes[0].set_yticks(places, [each["model"] for each in summary], parse_math=False)
        axes[0].invert_yaxis()
        if scored:
            axes[1].barh(places, [each["score"] or 0 for each in summary], height=0.5, color="C2")
            axes[1].set(title="Mean score")
        for place, rows in enumerate(by_model(self).values()):
            seconds = [row["seconds"] for row in rows]
            axes[-1].plot(seconds, [place] * len(rows), "o", color="C1", alpha=0.7)
        axes[-1].set(title="Seconds for each conversation", xlim=(0, None))
        pyplot.close(figure)  # else a notebook would show it twice
        return figure

    def __repr__(self) -> str:
        columns, rows = table(self)
        widths = [max(map(len, cells)) for cells in zip(columns, *rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (columns, *rows)]
        return "\n".join([*lines, self.note])

    def _repr_html_(self) -> str:
        models = by_model(self)
        plays = zip(*models.values(), strict=False)
        details = [(rows[0]["name"], [_verdict(row) for row in rows]) for rows in plays]
        return html_table(*table(self)) + html_columns(self.note, list(models), details)


def by_model(evaluation: Evaluation) -> dict[str, list[Row]]:
    models: dict[str, list[Row]] = {}
    for row in evaluation.rows:
        models.setdefault(row["model"], []).append(row)
    return models


def table(evaluation: Evaluation) -> tuple[list[str], list[list[str]]]:
    """The summary's headings and cells."""
    forms = {
        "model": ("Model", "{model}"),
        "passed": ("Passed", "{passed}/{total}"),
        "pass_rate": ("Rate", "{pass_rate:.0%}"),
        **({"score": ("Score", "{score:.2f}")} if _is_scored(evaluation) else {}),
        "steps": ("Steps", "{steps}"),
        "seconds": ("Seconds", "{seconds:.1f}"),
        "tokens": ("Tokens", "{tokens}"),
        "cost": ("Cost", "${cost:.4f}"),
    }
    rows = [
        ["-" if each[key] is None else form.format_map(each) for key, (_, form) in forms.items()]
        for each in evaluation.summary
    ]
    return [heading for heading, _ in forms.values()], rows


def short_answers(row: Row) -> list[str]:
    return [" ".join(answer.split())[:_ANSWER_CHARS] for answer in row["answers"] if answer]


def totals(runs: Sequence[Run], seconds: float) -> Row:
    return {
        "steps": sum(run.usage.requests for run in runs),
        "seconds": round(seconds, 3),
        "tokens": _known_sum(run.usage.total_tokens for run in runs),
        "cost": _known_sum(run.usage.cost for run in runs),
    }


def mean(parts: Iterable[float | None]) -> float | None:
    known = [part for part in parts if part is not None]
    return fmean(known) if known else None


def _known_sum(parts: Iterable[Any]) -> Any:
    values = list(parts)
    return None if None in values else sum(values)


def _is_scored(evaluation: Evaluation) -> bool:
    return any(row["score"] is not None for row in evaluation.rows)


def _verdict(row: Row) -> list[Line]:
    return [
        ("passed", "") if row["passed"] else ("failed", "; ".join(row["problems"])),
        *([] if row["score"] is None else [("score", f"{row['score']:.2f}")]),
        *(("call", "{name} {arguments}".format_map(call)) for call in row["calls"]),
        *(("answer", answer) for answer in short_answers(row)),
    ]
