"""The outer terminal: a PTY with one command running on it."""

import math
import os
import select
import termios
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack

from .processes import Argv, Failure, spawn_on_terminal
from .workloads import COLS, ROWS

ANSWERS = {
    b"\033[c": b"\033[?62;22c",
    b"\033[0c": b"\033[?62;22c",
    b"\033[6n": b"\033[1;1R",
    b"\033[>c": b"\033[>1;10;0c",
    b"\033[5n": b"\033[0n",
}


def answer_queries(output: bytes, send: Callable[[bytes], None]) -> None:
    for query, answer in ANSWERS.items():
        if query in output:
            send(answer)


class Terminal:
    def __init__(
        self,
        argv: Argv,
        env: Mapping[str, str],
        resources: ExitStack,
        size: tuple[int, int] = (COLS, ROWS),
    ) -> None:
        cols, rows = size
        self.fd, slave = os.openpty()
        resources.callback(os.close, self.fd)
        resources.callback(os.close, slave)
        termios.tcsetwinsize(slave, (rows, cols))
        self.tail = b""
        self.started_ns = time.monotonic_ns()
        self.pid = spawn_on_terminal(argv, env, slave)

    def send(self, keys: bytes) -> None:
        os.write(self.fd, keys)

    def read(self, size: int = 65536, wait: float = 0.1) -> bytes:
        if not select.select([self.fd], [], [], wait)[0]:
            return b""
        data = os.read(self.fd, size)
        answer_queries(data, self.send)
        return data

    def exited(self) -> bool:
        return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None

    def watch(self, marker: str = "", seconds: float = math.inf, rate: int | None = None) -> bool:
        """Reads, at most `rate` bytes a second, until the marker is seen (True) or time is up."""
        due = time.monotonic()
        deadline = due + seconds
        while time.monotonic() < deadline:
            data = self.read(rate // 200 if rate else 65536, 0.02)
            self.tail = self.tail[-200:] + data
            if marker and marker.encode() in self.tail:
                return True
            if not data and self.exited():
                raise Failure(f"the client exited after {self.tail[-120:]!r}")
            if rate:  # an idle link saves up next to no credit
                due = max(due, time.monotonic() - 0.01) + len(data) / rate
                time.sleep(max(0, due - time.monotonic()))
        return False
