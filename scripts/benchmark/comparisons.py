"""The trials in which the tools are compared."""

import os
import re
import statistics
import subprocess
import time
from time import monotonic_ns as now

from .processes import Failure, cpu_seconds, proc_sum, pss_kib, settle, threads
from .rounds import MB, Figures, Plan, Trial
from .session import Session, round_trips
from .terminal import Terminal
from .tools import Tool
from .workloads import WORKLOADS

SLOW_LINK = 100_000  # bytes per second
MANY = 100  # sessions
MANAGERS = ("harness", "tmux", "screen")


def echo(tool: Tool, plan: Plan) -> Figures:
    terminal, pids = Session(tool).attach(), tool.processes()
    cpu = cpu_seconds(pids)
    yield from round_trips(tool, terminal, plan.keys)
    yield (cpu_seconds(pids) - cpu) * 1e6 / plan.keys


def echo_loaded(tool: Tool, plan: Plan) -> Figures:
    """With a busy process for each core, as during a build."""
    terminal = Session(tool).attach()
    for _ in os.sched_getaffinity(0):
        tool.launch(["/bin/sh", "-c", "while :; do :; done"])
    terminal.watch(seconds=0.1)
    yield from round_trips(tool, terminal, plan.keys)


def echo_busy(tool: Tool, plan: Plan) -> Figures:
    noisy, terminal = Session(tool), Session(tool, sized=False).attach()
    figures: list[float] = []
    noisy.flood("ascii")
    speed = noisy.speed_during(lambda: figures.extend(round_trips(tool, terminal, plan.keys)))
    yield from (*figures, speed)


def flood_detached(tool: Tool, plan: Plan) -> Figures:
    session, pids = Session(tool), tool.processes()
    for workload in WORKLOADS:
        cpu = cpu_seconds(pids)
        yield session.flood(workload, plan.flood_bytes, plan.flood_s).finish()
        settle(pids)
        yield (cpu_seconds(pids) - cpu) * 100 * MB / session.control.bytes


def flood_attached(tool: Tool, plan: Plan) -> Figures:
    session = Session(tool, sized=False)
    terminal, pids, control = session.attach(), tool.processes(), session.control
    for workload in WORKLOADS:
        cpu, first, marker = cpu_seconds(pids), control.lines, f"=END-{control.run + 1}="
        drained = tool.launch([tool.probe, "drain", marker, first], terminal.fd)[1]
        session.flood(workload, plan.flood_bytes, plan.flood_s).check_size()
        seen_ns, lines = map(int, drained().split())
        yield control.bytes * 1e3 / (seen_ns - control.start_ns)
        terminal.watch(seconds=0.05)
        yield (cpu_seconds(pids) - cpu) * 100 * MB / control.bytes
        yield 100 * lines / (control.lines - first)


def flood_status(tool: Tool, plan: Plan) -> Figures:
    tool.has_status_line = True
    yield from flood_attached(tool, plan)


def memory(tool: Tool, plan: Plan) -> Figures:
    session = Session(tool)
    settle(pids := tool.processes())
    yield from (pss_kib(pids), pss_kib(pids, "Pss_Anon"), len(threads(pids)))
    terminal = session.attach()
    clients = set(tool.processes()) - set(pids)
    yield from (pss_kib(clients), pss_kib(clients, "Pss_Anon"))
    tool.detach(terminal)
    settle(pids)
    before = pss_kib(pids)
    session.fill_history()
    yield pss_kib(pids) - before


def memory_many(tool: Tool, plan: Plan) -> Figures:
    for _ in range(MANY):
        Session(tool, sized=False)  # never attached, so screen's have its default size
    settle(pids := tool.processes())
    yield from (pss_kib(pids), pss_kib(pids, "Pss_Anon"), len(threads(pids)))


def start(tool: Tool, plan: Plan) -> Figures:
    yield Session(tool, sized=False).start_ms
    yield statistics.median(Session(tool, sized=False).start_ms for _ in range(5))


def attach(tool: Tool, plan: Plan) -> Figures:
    session = Session(tool)
    session.fill_history()
    yield session.time_attach()


def list_many(tool: Tool, plan: Plan) -> Figures:
    names, millis = [Session(tool, sized=False).name for _ in range(MANY)], []
    for _ in range(11):
        began, output = now(), tool.run(*tool.list_args)
        millis.append((now() - began) / 1e6)
        if not all(name in output for name in names):
            raise Failure("sessions are missing from the list")
    yield statistics.median(millis)


def hindered_flood(tool: Tool) -> tuple[Session, Terminal, float]:
    """An attached session with full history, and the speed at which it floods when detached."""
    session = Session(tool)
    session.fill_history()
    free = session.flood("ascii", seconds=0.3).finish()
    return session, session.attach(), free


def slow_link(tool: Tool, plan: Plan) -> Figures:
    session, terminal, free = hindered_flood(tool)
    session.flood("ascii")
    terminal.watch(seconds=0.5, rate=SLOW_LINK)  # the buffers fill
    speed = session.speed_during(lambda: terminal.watch(seconds=1, rate=SLOW_LINK))
    yield from (speed, 100 * speed / free)
    yield session.interrupt(terminal, SLOW_LINK)


def stalled(tool: Tool, plan: Plan) -> Figures:
    session, terminal, free = hindered_flood(tool)
    before = pss_kib(pids := tool.processes(), "Pss_Anon")
    speed = session.flood("ascii").speed_during(lambda: time.sleep(3))
    yield from (speed, 100 * speed / free, pss_kib(pids, "Pss_Anon") - before)
    yield session.interrupt(terminal)


def idle(tool: Tool, plan: Plan) -> Figures:
    terminal = Session(tool, sized=False).attach()
    terminal.watch(seconds=1.5)
    statuses = threads(tool.processes())
    before = proc_sum(statuses, r"\w*voluntary_ctxt_switches")
    terminal.watch(seconds=3)
    yield proc_sum(statuses, r"\w*voluntary_ctxt_switches") - before


def size(tool: Tool, plan: Plan) -> Figures:
    linked = subprocess.run(["ldd", tool.binary], capture_output=True, text=True).stdout
    libc = re.compile(r"(lib(c|m|dl|rt|util|pthread|resolv)\.|ld-)")
    found = re.findall(r"(\S+) => (/\S+)", linked)
    libraries = [path for name, path in found if not libc.match(name)]
    yield sum(map(os.path.getsize, [tool.binary, *libraries]))


def per_workload(*units: str) -> list[str]:
    return [f"{workload} {unit}" for workload in WORKLOADS for unit in units]


ATTACHED = per_workload("MB/s", "cpu s/100MB", "lines shown %")
HINDERED = ["program MB/s", "% of detached speed"]
ONE_IDLE = ["1 idle KiB", "1 idle, heap+stack KiB", "1 idle threads"]
CLIENT = ["client KiB", "client, heap+stack KiB"]
MANY_IDLE = [f"{MANY} idle KiB", f"{MANY} idle, heap+stack KiB", f"{MANY} idle threads"]
TRIALS = [
    Trial("echo", echo, ["p50 us", "p99 us", "cpu us/key"], (7, 5)),
    Trial("echo_loaded", echo_loaded, ["p50 us", "p99 us"]),
    Trial("echo_busy", echo_busy, ["p50 us", "p99 us", "flood MB/s"]),
    Trial("flood_detached", flood_detached, per_workload("MB/s", "cpu s/100MB")),
    Trial("flood_attached", flood_attached, ATTACHED),
    Trial("flood_status", flood_status, ATTACHED, tools=("harness", "tmux")),
    Trial("memory", memory, [*ONE_IDLE, *CLIENT, "full history +KiB"], (3, 1), MANAGERS),
    Trial("memory", memory_many, MANY_IDLE, (1, 1), MANAGERS),
    Trial("start", start, ["cold ms", "warm ms"]),
    Trial("attach", attach, ["full history ms"], tools=MANAGERS),
    Trial("list", list_many, [f"{MANY} sessions ms"], (1, 1), MANAGERS),
    Trial("slow_link", slow_link, [*HINDERED, "Ctrl-C ms"], (3, 2)),
    Trial("stalled", stalled, [*HINDERED, "growth KiB", "recovery ms"], (2, 1)),
    Trial("idle", idle, ["context switches in 3 s"], (2, 1), MANAGERS),
    Trial("size", size, ["binary + libraries bytes"], (1, 1), MANAGERS),
]
