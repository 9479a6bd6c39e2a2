"""A private server, with its commands, its harnesses and the terminals that view them."""

import contextlib
import itertools
import json
import os
import select
import socket
import subprocess
import tempfile
import termios
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmark.processes import Failure, end_descendants, private_environment, spawn_on_terminal
from benchmark.terminal import answer_queries

from .killer import Killer

PATIENCE_S = 20
LOOP_DIED = "loop died"  # in the error of a request that a kill has cut off
ERASE_LINE = "\x15"  # a kill may have cut the line before this one short
# The project's harnesses: each one's restart policy, and the status that it exits with.
PROJECT = {"once": ("no", 101), "always": ("always", 102)}

# Every harness runs this. The file makes its scratch folder a tree to remove.
GUEST = r"""
trap 'exit "$1"' USR1
echo kept >"$HARNESS_TMP/file"
line=$(printf '\033[1;32m%040d\033[m \346\274\242\345\255\227 %040d' 1 2)
while read -r verb word; do
    case $verb in
    say) echo "<$word>" ;;
    flood) yes "$line" | head -n "$word" ;;
    fork) sleep 3600 & ;;
    esac
done
"""


class Viewer:
    """`harness attach` on a PTY of its own."""

    def __init__(self, host: "Host", name: str, read_only: bool, reads: bool) -> None:
        self.name, self.read_only, self.reads = name, read_only, reads
        self.seen = b""
        self.status: int | None = None
        self.master, self.slave = os.openpty()
        os.set_blocking(self.master, False)
        termios.tcsetwinsize(self.master, (24, 80))
        argv = [str(host.binary), "attach", *(["--ro"] if read_only else []), name]
        self.pid = spawn_on_terminal(argv, host.env, self.slave)

    def type(self, keys: bytes) -> None:
        os.write(self.master, keys)

    def read(self) -> None:
        with contextlib.suppress(BlockingIOError):
            data = os.read(self.master, 65536)
            self.seen = self.seen[-32768:] + data
            answer_queries(data, self.type)

    def has_exited(self) -> bool:
        if self.status is None:
            pid, status = os.waitpid(self.pid, os.WNOHANG)
            self.status = os.waitstatus_to_exitcode(status) if pid else None
        return self.status is not None

    def ending(self) -> str:
        return f"returned {self.status} after {self.seen[-300:]!r}"

    def check_alive(self) -> None:
        if self.has_exited():
            self.read()
            raise Failure(f"a client of {self.name}, which should have stayed, {self.ending()}")


class Host:
    def __init__(self, binary: Path, home: Path) -> None:
        self.binary, self.home = binary, home
        self.socket = home / "socket"
        self.env = private_environment(home) | {
            "HARNESS_SOCKET": str(self.socket),
            "HARNESS_TMPDIR": str(home),
            "SSH_AUTH_SOCK": str(home / "agent"),
        }
        self.viewers: list[Viewer] = []
        self.killer = Killer()
        self.cut_off = 0  # requests
        self.words = (f"w{number}" for number in itertools.count())

    def read_terminals(self) -> None:
        readers = {viewer.master: viewer for viewer in self.viewers if viewer.reads}
        for master in select.select(list(readers), [], [], self.killer.seconds_left(0.002))[0]:
            readers[master].read()
        self.killer.fire_if_due()

    def holds_within(self, seconds: float, condition: Callable[[], object]) -> bool:
        """Every wait comes through here, so viewers keep reading and a kill can fall in it."""
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                return False
            self.read_terminals()
        return True

    def wait_for(self, what: str, condition: Callable[[], object]) -> None:
        if not self.holds_within(PATIENCE_S, condition):
            raise Failure(f"waited {PATIENCE_S} s for {what}")

    def attempt(self, *args: str, status: int = 0) -> str | None:
        """Runs a command; returns its output, or None if a kill of the loop cut it off."""
        label = f"`harness {' '.join(args)}`"
        with tempfile.TemporaryFile("w+", errors="replace", dir=self.home) as output:
            command = subprocess.Popen(
                [self.binary, *args],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                env=self.env,
                cwd=self.home,
            )
            self.wait_for(label, lambda: command.poll() is not None)
            errors = command.communicate(timeout=PATIENCE_S)[1].decode(errors="replace")
            output.seek(0)
            printed = output.read()
        if command.returncode == status:
            return printed
        if self.killer.has_fired and command.returncode == 1 and LOOP_DIED in errors + printed:
            if "--json" in args and json.loads(printed)["error"]["code"] != "daemon_unreachable":
                raise Failure(f"{label} has the wrong code for a death of the loop: {printed}")
            self.cut_off += 1
            return None
        raise Failure(f"{label} returned {command.returncode}: {errors}{printed}")

    def run(self, *args: str, status: int = 0) -> str:
        """For a command that is safe to repeat. One kill can cut it off only once."""
        for _ in range(2):
            if (output := self.attempt(*args, status=status)) is not None:
                return output
        raise Failure(f"`harness {' '.join(args)}` was cut off twice by one kill")

    def ask(self, *args: str) -> dict[str, Any]:
        return dict(json.loads(self.run(*args, "--json")))

    def start(self, slug: str) -> str:
        return self.run("run", "--detach", "--name", slug, "sh", "guest", "0").strip()

    def tell(self, name: str, line: str) -> None:
        self.run("send", "--enter", name, ERASE_LINE + line)

    def check_answers(self, name: str, viewer: Viewer | None = None) -> None:
        """Has the program say a new word, through `send` or through a viewer's keys."""
        word, kills = next(self.words), self.killer.kills
        if viewer:
            viewer.type(f"{ERASE_LINE}say {word}\r".encode())
        else:
            self.tell(name, f"say {word}")

        def is_answered() -> bool:
            if viewer and viewer.reads and f"<{word}>".encode() not in viewer.seen:
                viewer.check_alive()
                return False
            return f"<{word}>" in self.run("logs", name)

        self.wait_for(
            f"{name} to say {word}{' to a viewer' if viewer else ''}",
            lambda: self.killer.kills > kills or is_answered(),
        )
        if self.killer.kills > kills:  # the line or its answer may have died with the loop
            self.expect_viewers(name, len(self.viewers_of(name)))
            self.check_answers(name, viewer)

    def viewers_of(self, name: str) -> list[Viewer]:
        return [viewer for viewer in self.viewers if viewer.name == name]

    def expect_viewers(self, name: str, count: int) -> None:
        self.wait_for(
            f"{name} to have {count} viewers",
            lambda: self.ask("describe", name)["viewers"] == count,
        )

    def hang_up(self, viewer: Viewer) -> None:
        self.viewers.remove(viewer)
        os.close(viewer.master)
        os.close(viewer.slave)
        self.wait_for(f"a client of {viewer.name} to exit at a hang-up", viewer.has_exited)

    def see_off(self, viewer: Viewer) -> None:
        """Waits for a client that has been sent away, and lets it write its last words."""
        viewer.reads = True
        self.wait_for(f"a client of {viewer.name} to exit", viewer.has_exited)
        self.hang_up(viewer)


@contextlib.contextmanager
def private_host(binary: Path) -> Iterator[Host]:
    with tempfile.TemporaryDirectory(prefix="soak") as home, socket.socket(socket.AF_UNIX) as agent:
        host = Host(binary, Path(home).resolve())
        (host.home / "guest").write_text(GUEST)
        tables = (
            f'[harness.{name}]\nargs = ["sh", "guest", "{status}"]\n'
            f'restart = "{policy}"\nrestart_delay = 0\n'
            for name, (policy, status) in PROJECT.items()
        )
        (host.home / "harness.toml").write_text('[project]\nname = "soak"\n' + "".join(tables))
        agent.bind(host.env["SSH_AUTH_SOCK"])
        try:
            yield host
        finally:
            end_descendants()
