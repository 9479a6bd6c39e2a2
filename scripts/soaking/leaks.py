"""What the server holds with only the witness running, and what it holds beyond that later."""

import contextlib
import os
import re
import socket
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from benchmark.processes import Failure, descendants, held_kib, reap

from .host import Host

# For each process: the witness's history, buffers that are made on first use, and gaps in the heap.
MEMORY_MARGIN_KIB = 1024
# The server closes connections and removes trees a moment after it has answered.
SETTLE_S = 5


class Baseline:
    def __init__(self, host: Host, witness: str) -> None:
        self.host, self.witness = host, witness
        status = host.ask("daemon", "status")
        self.log = Path(status["log"])
        self.find_server()
        folder = Path(host.ask("describe", witness)["scratch_dir"])
        self.folders, self.links = folder.parent, folder.parent.with_suffix(".agent")
        if not (self.links / folder.name).is_symlink():
            raise Failure(f"the witness has no agent link in {self.links}")
        # A connection that was still closing would hide a leaked one.
        host.wait_for("the server to close its connections", lambda: not self.has_connection())
        self.first = {kind: count() for kind, count in self.inventories().items()}
        self.first_kib = self.memory_kib()

    def find_server(self) -> None:
        """Asked once before a count and not during it, since asking opens a connection."""
        status = self.host.ask("daemon", "status")
        fields = (
            {"keeper": "pid", "loop": "loop_pid"} if "loop_pid" in status else {"server": "pid"}
        )
        self.server = {role: int(status[field]) for role, field in fields.items()}

    def has_connection(self) -> bool:
        """The listener has the socket's path, and so has each connection that it accepted."""
        table = Path("/proc/net/unix").read_bytes()
        return table.count(bytes(self.host.socket) + b"\n") > 1

    def inventories(self) -> dict[str, Callable[[], Counter[str]]]:
        return {
            "descriptor": self.descriptors,
            "process": self.processes,
            "scratch folder": lambda: Counter(os.listdir(self.folders)),
            "agent link": lambda: Counter(os.listdir(self.links)),
        }

    def descriptors(self) -> Counter[str]:
        """By what they lead to, without numbers, since an upgrade opens some of them anew."""
        found: Counter[str] = Counter()
        for role, pid in self.server.items():
            for entry in Path(f"/proc/{pid}/fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    target = re.sub(r":\[\d+\]", "", os.readlink(entry))
                    found[f"{target} in the {role}"] += 1
        return found

    def processes(self) -> Counter[str]:
        """Orphans that have ended are ours to reap; a zombie of the server's counts."""
        reap()
        found: Counter[str] = Counter()
        for pid in set(descendants()) - set(self.server.values()):
            with contextlib.suppress(OSError):
                found[f"{pid} {Path(f'/proc/{pid}/comm').read_text().strip()}"] += 1
        return found

    def memory_kib(self) -> dict[str, int]:
        return {role: held_kib([pid]) for role, pid in self.server.items()}

    def growth_kib(self) -> dict[str, int]:
        return {role: kib - self.first_kib[role] for role, kib in self.memory_kib().items()}

    def log_lines(self) -> list[str]:
        files = sorted(self.log.parent.glob(f"{self.log.name}*"))  # it rotates
        return [line for file in files for line in file.read_text(errors="replace").splitlines()]

    def faults_now(self) -> dict[str, str]:
        faults = {}
        for kind, count in self.inventories().items():
            if extra := count() - self.first[kind]:
                faults[kind] = f"left over: {', '.join(extra.elements())}"
        if max((grown := self.growth_kib()).values()) > MEMORY_MARGIN_KIB:
            faults["memory"] = f"{grown} KiB over the start; the margin is {MEMORY_MARGIN_KIB}"
        if panics := [line for line in self.log_lines() if "panic" in line]:
            faults["panic"] = "; ".join(panics)
        return faults

    def faults(self) -> dict[str, str]:
        self.find_server()
        self.host.holds_within(SETTLE_S, lambda: not self.faults_now())
        return self.faults_now()

    def finds_only(self, kind: str) -> bool:
        return self.host.holds_within(SETTLE_S, lambda: list(self.faults_now()) == [kind])

    def plant(self, kind: str, resources: contextlib.ExitStack) -> None:
        """Causes one kind of fault, to show that its check can fail."""
        match kind:
            case "descriptor":
                connection = resources.enter_context(socket.socket(socket.AF_UNIX))
                connection.connect(str(self.host.socket))
            case "process":
                self.host.tell(self.witness, "fork")
            case "scratch folder":
                (self.folders / "planted").mkdir()
            case "agent link":
                (self.links / "planted").symlink_to(self.host.env["SSH_AUTH_SOCK"])
            case "memory":
                self.host.tell(self.witness, "flood 50000")
            case "panic":
                with self.log.open("a") as log:
                    log.write("panic, planted\n")
        self.host.check_answers(self.witness)


KINDS = ("descriptor", "process", "scratch folder", "agent link", "memory", "panic")
