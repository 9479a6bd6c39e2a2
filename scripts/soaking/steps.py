"""The things that a soak does, each with a check that it took effect."""

import os
import random
import signal
import termios
from collections.abc import Callable

from benchmark.processes import Failure

from .host import Host, Viewer

MOST_HARNESSES, MOST_VIEWERS = 6, 8

Step = Callable[[], None]


class Mix:
    def __init__(self, host: Host, witness: str, seed: int) -> None:
        self.host, self.witness, self.rng = host, witness, random.Random(seed)
        self.names: list[str] = []
        self.pids = self.lasting_pids()

    def lasting_pids(self) -> tuple[int, int]:
        server, witness = self.host.ask("daemon", "status"), self.host.ask("describe", self.witness)
        return server["pid"], witness["pid"]

    def check_survivors(self) -> None:
        if (pids := self.lasting_pids()) != self.pids:
            raise Failure(f"the pids of the server and the witness were {self.pids}, now {pids}")
        self.host.check_answers(self.witness)
        for viewer in self.host.viewers:
            if viewer.has_exited():
                ending = f"returned {viewer.status} after {viewer.seen[-200:]!r}"
                raise Failure(f"a client of {viewer.name}, which should have stayed, {ending}")

    def choose(self, may_upgrade: bool) -> Step:
        """The choice depends on the seed alone, never on timing."""
        weights: dict[Step, int] = {}
        if len(self.names) < MOST_HARNESSES:
            weights[self.run] = 4
        if len(self.host.viewers) < MOST_VIEWERS:
            weights[self.attach] = 8
        if self.names:
            weights |= {self.flood: 4, self.fork: 1, self.restart: 2, self.rm: 2}
        if self.host.viewers:
            weights |= {self.type: 5, self.resize: 4, self.hang_up: 1, self.kill_client: 1}
            weights |= {self.detach: 1, self.detach_by_key: 1}
        if may_upgrade:
            weights[self.upgrade] = 2
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def recount(self, name: str) -> None:
        self.host.expect_viewers(name, len(self.host.viewers_of(name)))

    def expect_detached(self, viewer: Viewer) -> None:
        self.host.see_off(viewer)
        if viewer.status != 0:
            raise Failure(f"a detach returned {viewer.status} after {viewer.seen[-200:]!r}")

    def run(self) -> None:
        self.names.append(self.host.start("guest"))
        self.host.check_answers(self.names[-1])

    def attach(self) -> None:
        name = self.rng.choice([self.witness, *self.names])
        read_only, reads = self.rng.random() < 0.25, self.rng.random() < 0.7
        self.host.viewers.append(Viewer(self.host, name, read_only, reads))
        self.recount(name)

    def type(self) -> None:
        viewer, word = self.rng.choice(self.host.viewers), next(self.host.words)
        viewer.type(f"say {word}\r".encode())
        answer = f"<{word}>"
        if viewer.read_only:
            self.host.check_answers(viewer.name)
            if answer in self.host.run("logs", viewer.name):
                raise Failure(f"the keys of a read-only viewer reached {viewer.name}")
            return
        self.host.expect_answer(viewer.name, word)
        if viewer.reads:
            self.host.wait_for(f"a viewer to show {answer}", lambda: answer.encode() in viewer.seen)

    def resize(self) -> None:
        viewer = self.rng.choice(self.host.viewers)
        size = self.rng.randint(5, 70), self.rng.randint(20, 250)
        termios.tcsetwinsize(viewer.master, size)

        def is_taken() -> bool:
            info = self.host.ask("describe", viewer.name)
            return (info["rows"], info["cols"]) == size

        if not viewer.read_only and self.host.viewers_of(viewer.name) == [viewer]:
            self.host.wait_for(f"{viewer.name} to take its only viewer's size", is_taken)

    def flood(self) -> None:
        """Runs on beside the steps that follow."""
        self.host.tell(self.rng.choice(self.names), f"flood {self.rng.randint(1_000, 40_000)}")

    def fork(self) -> None:
        """Leaves a background process for `rm` or `restart` to end."""
        self.host.tell(self.rng.choice(self.names), "fork")

    def hang_up(self) -> None:
        self.host.hang_up(viewer := self.rng.choice(self.host.viewers))
        self.recount(viewer.name)

    def kill_client(self) -> None:
        viewer = self.rng.choice(self.host.viewers)
        os.kill(viewer.pid, signal.SIGKILL)
        # While its terminal is still open, so that it is the kill that the server notices.
        self.host.expect_viewers(viewer.name, len(self.host.viewers_of(viewer.name)) - 1)
        self.host.hang_up(viewer)

    def detach(self) -> None:
        self.detach_all(self.rng.choice(self.host.viewers).name)

    def detach_all(self, name: str) -> None:
        self.host.run("detach", name)
        for viewer in self.host.viewers_of(name):
            self.expect_detached(viewer)
        self.recount(name)

    def detach_by_key(self) -> None:
        viewer = self.rng.choice(self.host.viewers)
        viewer.type(b"\x02d")
        self.expect_detached(viewer)
        self.recount(viewer.name)

    def restart(self) -> None:
        name = self.rng.choice(self.names)
        before = self.host.ask("describe", name)["pid"]
        self.host.run("restart", name)
        if self.host.ask("describe", name)["pid"] in (before, None):
            raise Failure(f"{name} has no new process after a restart")
        self.host.check_answers(name)
        self.recount(name)

    def upgrade(self) -> None:
        self.host.run("daemon", "upgrade")
        for name in (self.witness, *self.names):
            self.recount(name)

    def rm(self) -> None:
        name = self.names.pop(self.rng.randrange(len(self.names)))
        self.host.run("rm", *(["--force"] if self.rng.random() < 0.3 else []), name)
        if name in self.host.run("list"):
            raise Failure(f"{name} is still listed after rm")
        for viewer in self.host.viewers_of(name):
            self.host.see_off(viewer)

    def clear(self) -> None:
        """Leaves only the witness, with no viewer."""
        while self.names:
            self.rm()
        if self.host.viewers:
            self.detach_all(self.witness)
