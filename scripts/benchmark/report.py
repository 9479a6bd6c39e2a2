"""Turns samples into a table or JSON."""

import math
import statistics
from collections.abc import Iterable, Sequence

from .rounds import Columns, Sample


def problems(samples: Sequence[Sample]) -> list[str]:
    return [sample for sample in samples if isinstance(sample, str)]


def figures(samples: Sequence[Sample]) -> list[float]:
    return [sample for sample in samples if not isinstance(sample, str)]


def summary(samples: Sequence[Sample]) -> Sample:
    if failed := problems(samples):
        return failed[0]
    if not samples or any(map(math.isnan, figures(samples))):
        return "n/a"
    return statistics.median(figures(samples))


def ratio_to(other: str, columns: Columns) -> float | None:
    ours, theirs = (summary(columns.get(name, [])) for name in ("harness", other))
    if isinstance(ours, str) or isinstance(theirs, str) or theirs <= 0:
        return None
    return ours / theirs


def number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{round(value, 3):.3g}"


def cell(samples: Sequence[Sample]) -> str:
    if isinstance(value := summary(samples), str):
        return value
    spread = max(figures(samples)) - min(figures(samples))
    return ("~" if spread > abs(value) / 2 else "") + number(value)


def ratio_cell(other: str, columns: Columns) -> str:
    ratio = ratio_to(other, columns)
    return "n/a" if ratio is None else number(ratio)


def line(label: str, cells: Iterable[str], last: str) -> str:
    return f"{label:42}" + "".join(f"{text:>10}" for text in cells) + f"{last:>14}"


def heading(tools: Iterable[str]) -> str:
    return line("", tools, "harness/tmux")


def table_row(label: str, columns: Columns) -> str:
    return line(label, map(cell, columns.values()), ratio_cell("tmux", columns))


def stalls_heading(section: str) -> str:
    return line(section, ["harness", "beside"], "ratio") + "  beside what"


def stalls_row(label: str, columns: Columns) -> str:
    _, beside = columns
    return line(label, map(cell, columns.values()), ratio_cell(beside, columns)) + f"  {beside}"


def json_row(columns: Columns) -> dict[str, dict[str, object]]:
    row: dict[str, dict[str, object]] = {
        name: {"value": summary(samples), "samples": [summary([each]) for each in samples]}
        for name, samples in columns.items()
    }
    if "harness" in row:
        row["harness"]["ratio_to_tmux"] = ratio_to("tmux", columns)
    return row
