"""How each session manager is set up, started and attached."""

import contextlib
import itertools
import json
import os
import signal
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Container
from pathlib import Path

from .processes import Argv, Failure, FileAction, descendants, private_environment, spawn
from .terminal import Terminal
from .workloads import COLS, HISTORY, ROWS

Size = tuple[int, int]  # columns, rows


class Tool(ABC):
    """One private instance of a session manager."""

    attach_args: Argv = ("attach",)
    list_args: Argv = ("list",)
    detach_keys = b"\x02d"
    sized_by_attaching = False  # a detached session cannot be given its size at the start
    has_status_line = False

    def __init__(
        self, binary: Path, probe: Path, home: Path, resources: contextlib.ExitStack
    ) -> None:
        self.binary, self.probe, self.home, self.resources = binary, probe, home, resources
        self.socket = home / "socket"
        self.labels = (f"s{number}" for number in itertools.count())
        self.env = private_environment(home)
        self.base: Argv = [binary, *self.configure()]

    @abstractmethod
    def configure(self) -> Argv:
        """Writes the configuration; returns the arguments that every command starts with."""

    @abstractmethod
    def start(self, label: str, argv: Argv, size: Size = (COLS, ROWS)) -> str:
        """Starts a detached session; returns its name. Only harness and tmux take the size."""

    def launch(
        self, argv: Argv, stdin: int | None = None, statuses: Container[int] = (0,)
    ) -> tuple[int, Callable[[], str]]:
        """Starts a command; returns its pid and a function that waits for its output."""
        output = self.resources.enter_context(tempfile.TemporaryFile(dir=self.home))  # noqa: SIM115
        files: list[FileAction] = [
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)
            if stdin is None
            else (os.POSIX_SPAWN_DUP2, stdin, 0),
            (os.POSIX_SPAWN_DUP2, output.fileno(), 1),
            (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
        ]
        pid = spawn(argv, self.env, files)

        def result() -> str:
            with output:
                if (code := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])) not in statuses:
                    raise Failure(f"exit status {code} from {' '.join(map(str, argv)):.200}")
                output.seek(0)
                return output.read().decode(errors="replace")

        return pid, result

    def run(self, *args: str | int | Path, statuses: Container[int] = (0,)) -> str:
        return self.launch([*self.base, *args], statuses=statuses)[1]()

    def attach(self, name: str) -> Terminal:
        return Terminal([*self.base, *self.attach_args, name], self.env, self.resources)

    def detach(self, terminal: Terminal) -> None:
        for key in self.detach_keys:
            terminal.send(bytes([key]))
            terminal.read(wait=0.02)
        while not terminal.exited():
            terminal.read(wait=0.01)

    def processes(self) -> list[int]:
        """One tool runs at a time, so every descendant that is no probe is its own.

        For harness that is the keeper and the loop, with any client.
        """
        pids = []
        for pid in descendants():
            with contextlib.suppress(OSError):  # a zombie has no executable
                if not os.path.samefile(f"/proc/{pid}/exe", self.probe):
                    pids.append(pid)
        return pids


class Bare(Tool):
    """No session manager. "Detached" means that a plain read loop empties the PTY."""

    def configure(self) -> Argv:
        self.terminals: dict[str, Terminal] = {}
        self.sinks: dict[str, int] = {}
        return []

    def start(self, label: str, argv: Argv, size: Size = (COLS, ROWS)) -> str:
        self.terminals[label] = Terminal(argv, self.env, self.resources)
        self.sinks[label] = self.launch([self.probe, "sink"], self.terminals[label].fd)[0]
        return label

    def attach(self, name: str) -> Terminal:
        os.kill(self.sinks[name], signal.SIGKILL)
        os.waitpid(self.sinks.pop(name), 0)
        return self.terminals[name]

    def processes(self) -> list[int]:
        return list(self.sinks.values())


class Harness(Tool):
    def configure(self) -> Argv:
        self.env["HARNESS_SOCKET"] = str(self.socket)
        self.env["HARNESS_TMPDIR"] = str(self.home)
        self.env["HARNESS_SCROLLBACK"] = str(HISTORY)
        return []

    def start(self, label: str, argv: Argv, size: Size = (COLS, ROWS)) -> str:
        if self.has_status_line:
            self.env["HARNESS_STATUS"] = "on"
        return self.run("run", "--detach", "--size", "{}x{}".format(*size), *argv).strip()

    def server(self) -> list[int]:
        """The keeper and then the loop, or the one process of a release that has no keeper."""
        status = json.loads(self.run("daemon", "status", "--json"))
        return [status[field] for field in ("pid", "loop_pid") if status.get(field)]


class Tmux(Tool):
    attach_args = ("attach", "-t")
    list_args = ("list-sessions",)

    def configure(self) -> Argv:
        return ["-u", "-S", self.socket, "-f", os.devnull]

    def start(self, label: str, argv: Argv, size: Size = (COLS, ROWS)) -> str:
        line = "on" if self.has_status_line else "off"
        options = f"set -g history-limit {HISTORY} ; set -g status {line} ; set -s escape-time 0 ;"
        first = options.split() if label == "s0" else []
        self.run(*first, "new-session", "-d", "-s", label, "-x", size[0], "-y", size[1], *argv)
        return label


class Screen(Tool):
    attach_args = ("-r",)
    list_args = ("-ls",)
    detach_keys = b"\x01d"
    sized_by_attaching = True

    def configure(self) -> Argv:
        sockets, settings = self.home / "screen", self.home / "screenrc"
        sockets.mkdir(0o700)
        self.env["SCREENDIR"] = str(sockets)
        settings.write_text(
            f"defscrollback {HISTORY}\nstartup_message off\nhardstatus off\ndeflogin off\n"
        )
        return ["-U", "-c", settings]

    def start(self, label: str, argv: Argv, size: Size = (COLS, ROWS)) -> str:
        self.run("-dmS", label, *argv)
        return label


TOOLS: dict[str, type[Tool]] = {"bare": Bare, "harness": Harness, "tmux": Tmux, "screen": Screen}
