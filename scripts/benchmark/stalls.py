"""The section that shows whether anything holds the server's loop: its rows, and their running."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from . import loads
from .rounds import Columns, Figures, Plan, Trial, run_round
from .tools import Harness, Tool
from .workloads import COLS, ROWS

SECTION = "stalls"


@dataclass(frozen=True)
class Row:
    label: str  # may name fields of the plan, in braces
    beside: str  # what the figure is compared with


@dataclass(frozen=True)
class Load:
    run: Callable[[Harness, Plan], Figures]
    rows: Sequence[Row]
    patience: int = 1


def echo(label: str) -> Row:
    return Row(f"{label}: echo ms", "no load")


def sequences(label: str, output: bytes, size: tuple[int, int] = (COLS, ROWS)) -> Load:
    rows = [echo(label), Row(f"{label}: cpu ms", "1 MB of text")]
    return Load(functools.partial(loads.sequences, output, size), rows)


LOADS = {
    "rep": sequences("REP", loads.REPEATS),
    "rep_margins": sequences("REP in side margins", loads.REPEATS_IN_MARGINS),
    "rep_huge": sequences("REP at 1000x1000", loads.REPEATS, loads.HUGE),
    "decic": sequences("DECIC", loads.COLUMN_INSERTS),
    "marks": Load(
        loads.marks,
        [echo("combining marks"), Row("combining marks: cpu ms", "tmux"), echo("marks, then exit")],
        patience=2,
    ),
    "replay": Load(
        loads.replay,
        [echo("marks in a durable log"), Row("marks in a durable log: start ms", "no log")],
    ),
    "wait_updates": Load(loads.wait_updates, [echo("updates under a wait")]),
    "wait_lines": Load(
        loads.wait_lines,
        [
            echo("lines under a wait"),
            Row("lines under a wait: cpu ms", "no wait"),
            Row("lines under a wait for (?i): cpu ms", "no wait"),
        ],
    ),
    "wait_timeout": Load(
        loads.wait_timeout,
        [echo("wait on 100,000 lines"), Row("wait on 100,000 lines: return ms", "its time-out")],
    ),
    "unread_input": Load(
        loads.unread_input,
        [echo("send to nohup"), Row("send to nohup: cpu ms in 1 s", "before it")],
    ),
    "slow_fsync": Load(loads.slow_fsync, [echo("up with a slow fsync")]),
    "hung_workdir": Load(loads.hung_workdir, [echo("workdir on a hung mount")]),
    "hung_log": Load(loads.hung_log, [echo("log on a hung mount")]),
    "links": Load(
        loads.links,
        [echo("capture of copied links"), Row("capture of copied links: peak MB", "before it")],
    ),
    "screen": Load(
        loads.largest_screen,
        [
            echo("filling 2000x1000"),
            echo("capture of 2000x1000"),
            echo("attach to 2000x1000"),
            echo("resize of 2000x1000"),
        ],
    ),
    "regex": Load(loads.largest_regex, [echo("wait for the largest regex")]),
    "children": Load(loads.children, [echo("stop with {crowd:,} children")], patience=2),
    "paste": Load(loads.paste, [echo("6 MB paste")]),
    "history": Load(
        loads.largest_history,
        [
            echo("logs of {history:,} lines"),
            echo("logs --ansi of {history:,} lines"),
            echo("resize of {history:,} lines"),
            echo("attach to {history:,} lines"),
        ],
        patience=3,
    ),
    "project": Load(
        loads.project,
        [echo("up of {crowd:,}"), echo("ls of {crowd:,}"), echo("down of {crowd:,}")],
        patience=2,
    ),
    "rm": Load(
        loads.removal,
        [echo("rm of {crowd:,}"), Row("rm of {crowd:,}: cpu ms", "a tenth as many")],
        patience=3,
    ),
    "upgrade": Load(
        loads.upgrade_histories,
        [
            echo("upgrade with histories"),
            Row("upgrade with histories: held ms", "one copy"),
            Row("upgrade with histories: peak MB", "before it"),
        ],
        patience=2,
    ),
    "upgrade_cramped": Load(loads.upgrade_cramped, [echo("upgrade with 50 MB to spare")]),
    "upgrade_input": Load(
        loads.upgrade_input,
        [Row("upgrade with 3 MB queued: peak MB", "before it"), echo("upgrade with 3 MB queued")],
    ),
}


def measure(name: str, binary: Path, probe: Path, plan: Plan) -> dict[str, Columns]:
    """Runs a load once. A row's columns are harness's and that of what it is compared with."""
    load = LOADS[name]

    def run(tool: Tool, plan: Plan) -> Figures:
        assert isinstance(tool, Harness)
        return load.run(tool, plan)

    figures = [label for row in load.rows for label in (row.beside, row.label)]
    trial = Trial(f"{SECTION}: {name}", run, figures, patience=load.patience)
    samples = run_round(trial, "harness", binary, probe, plan)
    return {
        row.label.format(**asdict(plan)): {"harness": [own], row.beside: [beside]}
        for row, beside, own in zip(load.rows, samples[::2], samples[1::2], strict=True)
    }
