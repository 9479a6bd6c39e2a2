"""What a trial is, and how the tools take turns at it."""

import contextlib
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from .processes import Failure, end_descendants
from .tools import TOOLS, Tool

MB = 10**6

Figures = Iterator[float]
Sample = float | str  # a figure, "fail" or "timeout"
Columns = dict[str, list[Sample]]  # by tool


@dataclass(frozen=True)
class Plan:
    quick: bool
    keys: int
    flood_bytes: int
    flood_s: float
    timeout_s: int
    history: int  # lines, in the largest history of the stalls
    crowd: int  # harnesses, in the stalls


FULL = Plan(
    quick=False,
    keys=600,
    flood_bytes=100 * MB,
    flood_s=1.0,
    timeout_s=30,
    history=1_000_000,
    crowd=3000,
)
QUICK = Plan(
    quick=True, keys=300, flood_bytes=30 * MB, flood_s=0.4, timeout_s=13, history=100_000, crowd=300
)


@dataclass(frozen=True)
class Trial:
    metric: str
    run: Callable[[Tool, Plan], Figures]  # yields one figure per row
    rows: Sequence[str]
    rounds: tuple[int, int] = (5, 3)  # full, quick
    tools: Sequence[str] = tuple(TOOLS)
    patience: int = 1  # multiplies the plan's time-out


class Timeout(Failure):
    pass


def on_alarm(*_: object) -> NoReturn:
    raise Timeout("timeout")


def run_round(trial: Trial, name: str, binary: Path, probe: Path, plan: Plan) -> list[Sample]:
    """Returns a sample for each row, and leaves no process or file behind."""
    samples: list[Sample] = []
    verdict = "fail"
    signal.signal(signal.SIGALRM, on_alarm)
    with (
        tempfile.TemporaryDirectory(dir=probe.parent, prefix="") as home,
        contextlib.chdir(home),
        contextlib.ExitStack() as resources,
    ):
        try:
            signal.alarm(plan.timeout_s * trial.patience)
            for figure in trial.run(TOOLS[name](binary, probe, Path(home), resources), plan):
                samples.append(figure)
        except (Failure, OSError, ValueError, ZeroDivisionError) as error:
            verdict = "timeout" if isinstance(error, Timeout) else "fail"
            print(f"{trial.metric}: {name}: {error}", file=sys.stderr)
        finally:
            signal.alarm(0)
            end_descendants()
    return samples + [verdict] * (len(trial.rows) - len(samples))


def measure(
    trial: Trial, binaries: Mapping[str, Path], probe: Path, plan: Plan
) -> dict[str, Columns]:
    """Returns each row's samples. The order of the tools rotates, and one that fails drops out."""
    able = [name for name in binaries if name in trial.tools]
    if not able:
        return {}
    rounds: dict[str, list[list[Sample]]] = {name: [] for name in binaries}
    for _ in range(trial.rounds[plan.quick]):
        for name in able:
            rounds[name].append(run_round(trial, name, binaries[name], probe, plan))
        able = [name for name in able[1:] + able[:1] if not isinstance(rounds[name][-1][-1], str)]
    return {
        f"{trial.metric}: {row}": {name: [each[i] for each in rounds[name]] for name in binaries}
        for i, row in enumerate(trial.rows)
    }
