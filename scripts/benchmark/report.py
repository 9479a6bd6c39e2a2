"""Turns samples into a table or JSON."""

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
    return statistics.median(figures(samples)) if samples else "n/a"


def ratio_to_tmux(columns: Columns) -> float | None:
    ours, theirs = (summary(columns.get(name, [])) for name in ("harness", "tmux"))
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


def line(label: str, cells: Iterable[str], last: str) -> str:
    return f"{label:42}" + "".join(f"{text:>10}" for text in cells) + f"{last:>14}"


def heading(tools: Iterable[str]) -> str:
    return line("", tools, "harness/tmux")


def table_row(label: str, columns: Columns) -> str:
    ratio = ratio_to_tmux(columns)
    return line(label, map(cell, columns.values()), "n/a" if ratio is None else number(ratio))


def json_row(columns: Columns) -> dict[str, dict[str, object]]:
    row: dict[str, dict[str, object]] = {
        name: {"value": summary(samples), "samples": samples} for name, samples in columns.items()
    }
    if "harness" in row:
        row["harness"]["ratio_to_tmux"] = ratio_to_tmux(columns)
    return row
