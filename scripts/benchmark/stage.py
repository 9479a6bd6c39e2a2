"""Where a load runs: a server with a witness harness, whose echo shows if the loop is held."""

import os
import resource
import signal
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from .processes import Failure, cpu_seconds, family, held_kib, settle
from .session import Session, wait_until
from .tools import Harness, Tool
from .workloads import COLS, ROWS

ADDRESS_SPACE = 2 << 30  # bytes, for each process of the server
WINDOW_S = 0.5  # the least time for which keys are typed
AFTERMATH_S = 5  # the most that they go on for after a load, while the server is still busy

Action = Callable[[], object]

# The answer to the closing query proves that the emulator has been through all that came before.
PLAYER = r"""
stty -icanon -echo
read -r go <"$1.go"
cat "$1"
[ "$2" = exits ] && exit
printf '\033[5n'
head -c 4 >"$1.done"
exec sleep 3600
"""


class Player:
    """A session that writes some bytes when it is told to, and then reads nothing."""

    def __init__(
        self, tool: Tool, output: bytes, size: tuple[int, int] = (COLS, ROWS), exits: bool = False
    ) -> None:
        label = next(tool.labels)
        path = tool.home / f"{label}.output"
        path.write_bytes(output)
        self.tool, self.exits = tool, exits
        self.go, self.done = Path(f"{path}.go"), Path(f"{path}.done")
        self.done.touch()
        os.mkfifo(self.go)
        argv = ["sh", "-c", PLAYER, "player", str(path), "exits" if exits else "stays"]
        self.name = tool.start(label, argv, size)

    def play(self) -> None:
        self.go.write_text("go\n")
        if self.exits:
            self.tool.run("wait", self.name)
        else:
            wait_until(lambda: self.done.stat().st_size)


def cpu_ms(server: list[int], action: Action) -> float:
    """Includes the work that the action leaves queued."""
    settle(server, most_s=AFTERMATH_S)
    before = cpu_seconds(server)
    action()
    settle(server, most_s=AFTERMATH_S)
    return (cpu_seconds(server) - before) * 1e3


class Stage:
    def __init__(self, tool: Harness) -> None:
        self.tool = tool
        witness = Session(tool)
        self.start_ms = witness.start_ms
        self.limit_memory(ADDRESS_SPACE)
        self.terminal = witness.attach()
        self.server = tool.server()

    def limit_memory(self, size: int) -> None:
        for pid in self.tool.server():
            resource.prlimit(pid, resource.RLIMIT_AS, (size, size))

    def upgrade(self, statuses: tuple[int, ...] = (0,)) -> None:
        self.tool.run("daemon", "upgrade", statuses=statuses)
        self.server = self.tool.server()

    def worst_echo(self, load: Action = lambda: None) -> float:
        """The longest that a key took to come back while the load ran, in ms."""
        pid, result = self.tool.launch([self.tool.probe, "worst"], self.terminal.fd)
        time.sleep(0.02)  # the first keys are typed
        ends = time.monotonic() + WINDOW_S
        load()
        # A loop that has been replaced echoes quickly too.
        if self.tool.server() != self.server:
            raise Failure("the server's loop died")
        settle(self.server, idle=0.3, most_s=AFTERMATH_S)
        time.sleep(max(0, ends - time.monotonic()))
        os.kill(pid, signal.SIGTERM)
        return int(result()) / 1e6

    def stall(self, load: Action) -> Iterator[float]:
        """The worst echo with no load, and then with it."""
        yield self.worst_echo()
        yield self.worst_echo(load)

    def cpu_ms(self, action: Action) -> float:
        return cpu_ms(self.server, action)

    def cpu_ms_during(self, action: Action) -> float:
        """For a server that does not fall idle: one that echoes keys, or spins."""
        before = cpu_seconds(self.server)
        action()
        return (cpu_seconds(self.server) - before) * 1e3

    def memory_mb(self) -> float:
        """With the helpers that the server starts, such as the one that checks an upgrade."""
        return held_kib(family(self.server[0], self.tool.binary)) * 1024 / 1e6

    def peak(self, load: Action) -> Iterator[float]:
        """The server's memory before the load, and the most that was seen during it."""
        samples, over = [self.memory_mb()], threading.Event()
        yield samples[0]

        def sample() -> None:
            while not over.wait(0.0005):
                samples.append(self.memory_mb())

        sampler = threading.Thread(target=sample)
        sampler.start()
        try:
            load()
        finally:
            over.set()
            sampler.join()
        yield max(samples)
