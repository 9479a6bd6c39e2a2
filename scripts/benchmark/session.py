"""A session that runs the probe, and the memory through which the probe is steered."""

import ctypes
import itertools
import mmap
import os
import signal
import statistics
import time
from collections.abc import Callable
from time import monotonic_ns as now
from typing import Self

from .processes import Failure, settle
from .terminal import Terminal
from .tools import Tool
from .workloads import COLS, ROWS

ENDLESS = 10**18
COUNTERS = "pid ready_ns cols rows run max_bytes max_ns start_ns end_ns bytes lines"


class Control(ctypes.Structure):
    """`struct control` in probe.c."""

    _fields_ = [
        *((name, ctypes.c_uint64) for name in COUNTERS.split()),
        ("workload", ctypes.c_char * 512),
    ]


def wait_until(condition: Callable[[], object]) -> None:
    """The trial's alarm ends a wait that is too long."""
    while not condition():
        time.sleep(0.001)


def round_trips(tool: Tool, terminal: Terminal, keys: int) -> tuple[float, float]:
    """The median and the 99th percentile of a key's echo, in microseconds."""
    output = tool.launch([tool.probe, "ping", keys, keys * 4], terminal.fd)[1]()
    micros = sorted(int(line) / 1e3 for line in output.split())
    return statistics.median(micros), micros[len(micros) * 99 // 100]


class Session:
    """Starts detached."""

    def __init__(self, tool: Tool, sized: bool = True) -> None:
        self.tool, self.greetings = tool, itertools.cycle("ABCDEFGH")
        label = next(tool.labels)
        path = tool.home / f"{label}.control"
        path.write_bytes(bytes(ctypes.sizeof(Control)))
        with path.open("r+b") as file:
            self.control = Control.from_buffer(mmap.mmap(file.fileno(), 0))
        began = now()
        self.name = tool.start(label, [tool.probe, "guest", path])
        returned = now()
        wait_until(lambda: self.control.ready_ns)
        self.start_ms: float = (max(returned, self.control.ready_ns) - began) / 1e6
        if sized and tool.sized_by_attaching:
            tool.detach(self.attach())

    def attach(self) -> Terminal:
        """Returns a terminal through which a key has already made the round trip."""
        terminal, letter = self.tool.attach(self.name), next(self.greetings)
        terminal.watch(seconds=0.05)
        while not terminal.watch(f"=READY-{letter}=", 0.05):
            terminal.send(letter.encode())
        while terminal.read():
            pass
        return terminal

    def time_attach(self, through: str = "") -> float:
        """The ms until a new terminal has shown `through`, and then the end of the last flood."""
        terminal = self.tool.attach(self.name)
        if through:
            terminal.watch(through)
        terminal.watch(f"=END-{self.control.run}=")
        return (now() - terminal.started_ns) / 1e6

    def interrupt(self, terminal: Terminal, rate: int | None = None) -> float:
        """Types Ctrl-C; returns the ms until the program's answer has been seen."""
        began = now()
        terminal.send(b"\x03")
        terminal.watch(f"=INTERRUPTED-{self.control.run}=", rate=rate)
        return (now() - began) / 1e6

    def flood(self, workload: str, max_bytes: int = ENDLESS, seconds: float = 3600) -> Self:
        control = self.control
        control.workload = bytes(self.tool.probe.with_name(workload))
        control.max_bytes, control.max_ns = max_bytes, int(seconds * 1e9)
        control.start_ns = control.end_ns = control.bytes = 0
        control.run += 1
        os.kill(control.pid, signal.SIGUSR1)
        return self

    def check_size(self) -> None:
        wait_until(lambda: self.control.start_ns)
        if (self.control.cols, self.control.rows) != (COLS, ROWS - self.tool.has_status_line):
            raise Failure(f"the session is {self.control.cols}x{self.control.rows}")

    def finish(self) -> float:
        """Waits until the program has written its flood; returns MB/s."""
        self.check_size()
        while not self.control.end_ns:
            time.sleep(0.02)
        return float(self.control.bytes * 1e3 / (self.control.end_ns - self.control.start_ns))

    def fill_history(self, passes: int = 1) -> float:
        """Writes a history's worth of coloured lines per pass; returns the ms that took."""
        self.flood("sgr", passes * self.tool.probe.with_name("sgr").stat().st_size).finish()
        settle(self.tool.processes())
        return float(self.control.end_ns - self.control.start_ns) / 1e6

    def speed_during(self, action: Callable[[], object]) -> float:
        self.check_size()
        began, written = now(), self.control.bytes
        action()
        return float(self.control.bytes - written) * 1e3 / (now() - began)
