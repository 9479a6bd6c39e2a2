"""The trials that show how harness grows with the number of harnesses and with history."""

import json

from .processes import Failure, end_descendants, pss_kib, settle
from .rounds import Figures, Plan, Trial
from .session import Session, round_trips
from .tools import Tool
from .workloads import HISTORY

CROWD = 1000
SHORT, LONG = HISTORY, 10 * HISTORY


def crowd(tool: Tool, plan: Plan) -> Figures:
    """The same viewer types before and after the idle harnesses start."""
    session = Session(tool)
    server = tool.processes()
    terminal = session.attach()
    alone = round_trips(tool, terminal, plan.keys)[0]
    for _ in range(CROWD):
        tool.start(next(tool.labels), [tool.probe, "sink"])
    running = sum(info["state"] == "running" for info in json.loads(tool.run("list", "--json")))
    if running != CROWD + 1:
        raise Failure(f"{running} of {CROWD + 1} harnesses are running")
    settle(server)
    yield pss_kib(server)
    crowded = round_trips(tool, terminal, plan.keys)[0]
    yield from (alone, crowded, crowded / alone)


def history_costs(tool: Tool, lines: int) -> tuple[float, float, float]:
    """Fill ms, attach ms and KiB, on a server of its own so that no freed memory is reused."""
    tool.env["HARNESS_SCROLLBACK"] = str(lines)
    session = Session(tool)
    settle(server := tool.processes())
    before = pss_kib(server, "Pss_Anon")
    fill_ms = session.fill_history(lines // HISTORY)
    grown = pss_kib(server, "Pss_Anon") - before
    # Waiting for an old line too means that a history cut short cannot pass for a fast one.
    attach_ms = session.time_attach(through=f"#{session.control.lines - lines:07}")
    end_descendants()
    return fill_ms, attach_ms, grown


def history(tool: Tool, plan: Plan) -> Figures:
    for short, long in zip(history_costs(tool, SHORT), history_costs(tool, LONG), strict=True):
        yield from (short, long, long / short)


CROWD_ROWS = [
    f"{CROWD:,} idle KiB",
    "echo with 1 p50 us",
    f"echo with {CROWD:,} idle p50 us",
    "echo ratio",
]
HISTORY_ROWS = [
    f"{cost} {what}"
    for cost, unit in (("fill", "ms"), ("attach", "ms"), ("memory", "+KiB"))
    for what in (f"{SHORT:,} lines {unit}", f"{LONG:,} lines {unit}", "ratio")
]
TRIALS = [
    Trial("scale_idle", crowd, CROWD_ROWS, (5, 1), ["harness"], patience=4),
    Trial("scale_history", history, HISTORY_ROWS, (5, 2), ["harness"], patience=2),
]
