"""Starts, measures and ends our own processes.

A subreaper's descendants are exactly what it started, however they daemonise. Nothing else is
measured or signalled.
"""

import contextlib
import ctypes
import itertools
import math
import os
import re
import signal
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

EXIT_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
PR_SET_CHILD_SUBREAPER = 36

Argv = Sequence[str | int | Path]
FileAction = tuple[int | str, ...]


class Failure(Exception):
    """The program under test did not do what was needed."""


def adopt_descendants() -> None:
    """Becomes a subreaper, and lets a signal unwind the stack so that the clean-up runs."""
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        sys.exit("cannot become a subreaper")
    for number in EXIT_SIGNALS:
        signal.signal(number, lambda number, _: sys.exit(128 + number))


def spawn(argv: Argv, env: Mapping[str, str], files: Sequence[FileAction]) -> int:
    words = [str(word) for word in argv]
    defaults = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGHUP)
    return os.posix_spawn(words[0], words, env, file_actions=files, setsid=True, setsigdef=defaults)


def spawn_on_terminal(argv: Argv, env: Mapping[str, str], slave: int) -> int:
    """Opened by name in the new session, the terminal becomes the controlling one."""
    opening = (os.POSIX_SPAWN_OPEN, 0, os.ttyname(slave), os.O_RDWR, 0)
    return spawn(argv, env, [opening, (os.POSIX_SPAWN_DUP2, 0, 1), (os.POSIX_SPAWN_DUP2, 0, 2)])


def private_environment(home: Path) -> dict[str, str]:
    folders = ["HOME", "TMPDIR", "XDG_RUNTIME_DIR"]
    folders += [f"XDG_{kind}_HOME" for kind in ("CONFIG", "STATE", "CACHE", "DATA")]
    basics = dict(PATH=os.environ["PATH"], TERM="xterm-256color", LANG="C.UTF-8", SHELL="/bin/sh")
    return basics | dict.fromkeys(folders, str(home))


def descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            parent = Path(f"/proc/{name}/stat").read_bytes().rpartition(b")")[2].split()[1]
            children.setdefault(int(parent), []).append(int(name))
    found = list(children.get(os.getpid(), []))
    for pid in found:
        found += children.get(pid, [])
    return found


def family(pid: int, binary: Path) -> list[int]:
    """A process, and those below it that run the binary. Quick enough to be sampled."""
    found = [pid]
    for parent in found:
        with contextlib.suppress(OSError):  # it has ended
            for task in threads([parent]):
                children = map(int, task.with_name("children").read_text().split())
                found += [child for child in children if runs(child, binary)]
    return found


def runs(pid: int, binary: Path) -> bool:
    try:
        return os.path.samefile(f"/proc/{pid}/exe", binary)
    except OSError:  # a zombie has no executable
        return False


def reap() -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def end_descendants() -> None:
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, EXIT_SIGNALS)
    for attempt in itertools.count():
        reap()
        if not (pids := descendants()):
            break
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM if attempt < 5 else signal.SIGKILL)
        time.sleep(0.02)
    signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def proc_sum(paths: Iterable[Path], field: str) -> int:
    pattern = re.compile(rf"^{field}:\s+(\d+)", re.M)
    return sum(int(number) for path in paths for number in pattern.findall(path.read_text()))


def pss_kib(pids: Iterable[int], field: str = "Pss") -> int:
    return proc_sum((Path(f"/proc/{pid}/smaps_rollup") for pid in pids), field)


def held_kib(pids: Iterable[int]) -> int:
    """Heaps and stacks, and the open files that have no name, in which memory could hide."""
    private, files = 0, {}
    for pid in pids:
        with contextlib.suppress(OSError):  # it has ended
            private += pss_kib([pid], "Pss_Anon")
            for entry in Path(f"/proc/{pid}/fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    if (file := entry.stat()).st_nlink == 0:
                        files[file.st_dev, file.st_ino] = file.st_blocks // 2
    return private + sum(files.values())


def threads(pids: Iterable[int]) -> list[Path]:
    """The status file of each thread."""
    return [status for pid in pids for status in Path(f"/proc/{pid}/task").glob("*/status")]


def cpu_seconds(pids: Iterable[int]) -> float:
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)  # clock_getcpuclockid(pid)


def settle(pids: Sequence[int], idle: float = 0.04, most_s: float = math.inf) -> None:
    """Waits until the processes have worked off their queues, and use only `idle` of a core."""
    before, deadline = -1.0, time.monotonic() + most_s
    while (used := cpu_seconds(pids)) - before > idle * 0.05 and time.monotonic() < deadline:
        before = used
        time.sleep(0.05)
