"""What the soak expects to exist, and the check of that against the server and the kernel."""

import contextlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from benchmark.processes import Failure, descendants

from .host import Host, Viewer


@dataclass
class Program:
    name: str
    pid: int | None
    own_status: int  # what it exits with when it is told to
    state: str = "running"
    status: int | None = None  # of its last run, once that has ended
    durable: bool = False
    revives: bool = False  # its policy restarts it
    exits: int = 0

    def ended(self, state: str, status: int) -> None:
        self.pid = None
        self.state = state
        self.status = status


def running_guests() -> list[int]:
    """A guest's subshells share its command line, but do not lead a session."""
    pids = []
    for pid in descendants():
        with contextlib.suppress(OSError):
            argv = Path(f"/proc/{pid}/cmdline").read_bytes()
            if argv.startswith(b"sh\0guest\0") and os.getsid(pid) == pid:
                pids.append(pid)
    return sorted(pids)


class World:
    def __init__(self, host: Host, witness: str) -> None:
        self.host = host
        self.keeper, self.loop = self.server()
        self.witness = Program(witness, host.ask("describe", witness)["pid"], own_status=0)
        self.others: list[Program] = []

    def server(self) -> tuple[int, int | None]:
        status = self.host.ask("daemon", "status")
        return status["pid"], status.get("loop_pid")

    def expect_new_loop(self) -> None:
        old = self.loop
        self.host.wait_for("a new loop", lambda: self.server()[1] != old)
        self.loop = self.server()[1]

    def running(self) -> list[Program]:
        """Without the witness, which nothing may disturb."""
        return [program for program in self.others if program.state == "running"]

    def check(self) -> None:
        if (now := self.server()) != (self.keeper, self.loop):
            raise Failure(f"the keeper and the loop were {self.keeper, self.loop}, now {now}")
        self.check_programs()
        self.host.check_answers(self.witness.name)
        for viewer in self.host.viewers:
            viewer.check_alive()

    def check_programs(self) -> None:
        programs = [self.witness, *self.others]
        expected = sorted((each.name, each.state, each.pid, each.status) for each in programs)
        listed = sorted(
            (
                info["name"],
                info["state"],
                info["pid"],
                None if info["pid"] else info["last_exit_code"],
            )
            for info in json.loads(self.host.run("list", "--json"))
        )
        if listed != expected:
            raise Failure(f"expected the harnesses {expected}\nbut the list has {listed}")
        pids = sorted(program.pid for program in programs if program.pid)
        if (found := running_guests()) != pids:
            raise Failure(f"the programs should be the processes {pids}, but are {found}")

    def recount(self, name: str) -> None:
        self.host.expect_viewers(name, len(self.host.viewers_of(name)))

    def check_viewers(self) -> None:
        for name in sorted({viewer.name for viewer in self.host.viewers}):
            self.recount(name)
        for viewer in self.host.viewers:
            self.check_typing(viewer)

    def check_typing(self, viewer: Viewer) -> None:
        if not viewer.read_only:
            self.host.check_answers(viewer.name, viewer)
            return
        word = next(self.host.words)
        viewer.type(f"say {word}\r".encode())
        self.host.check_answers(viewer.name)
        if f"<{word}>" in self.host.run("logs", viewer.name):
            raise Failure(f"the keys of a read-only viewer reached {viewer.name}")
