"""The loads that one harness, or one request, can put on the server's loop.

Each yields two figures for a row of `stalls.py`: first the one to compare with, then its own.
"""

import functools
import json
import math
import os
import select
import shutil
import termios
import time
from collections.abc import Callable
from pathlib import Path

from .processes import Failure, proc_sum, settle
from .rounds import MB, Figures, Plan
from .session import Session, wait_until
from .stage import Player, Stage, cpu_ms
from .terminal import Terminal
from .tools import Harness, Size, Tmux
from .workloads import COLS, HISTORY, ROWS

HUGE = (1000, 1000)
LARGEST = (2000, 1000)
PLAIN_LINE = b"compiling one more file of the project, with nothing to report\n"
REPEATS = b"\033[4hx" + b"\033[65535b" * 500
REPEATS_IN_MARGINS = b"\033[?69h\033[2;199s\033[1;2H" + REPEATS
COLUMN_INSERTS = b"\033#8\033[2'}" * 500  # each on a screen that has just been filled
MARKED_LETTER = ("a" + "".join(map(chr, range(0x300, 0x30A)))).encode()
UPDATES = b"x" * 5000 + b"".join(b"\r%d" % number for number in range(20_000))


def repeated(piece: bytes, size: int) -> bytes:
    return piece * (size // len(piece))


def milliseconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1e3


def sequences(output: bytes, size: tuple[int, int], tool: Harness, plan: Plan) -> Figures:
    stage = Stage(tool)
    yield from stage.stall(Player(tool, output, size).play)
    yield stage.cpu_ms(Player(tool, repeated(PLAIN_LINE, MB), size).play)
    yield stage.cpu_ms(Player(tool, output, size).play)


def tmux_cpu_ms(beside: Harness, output: bytes) -> float:
    if not (binary := shutil.which("tmux")):
        return math.nan
    home = beside.home / "tmux"
    home.mkdir()
    tmux = Tmux(Path(binary), beside.probe, home, beside.resources)
    player = Player(tmux, output)
    return cpu_ms([int(tmux.run("display-message", "-p", "#{pid}"))], player.play)


def marks(tool: Harness, plan: Plan) -> Figures:
    stage, output = Stage(tool), repeated(MARKED_LETTER, MB)
    yield from stage.stall(Player(tool, output).play)
    yield tmux_cpu_ms(tool, output)
    yield stage.cpu_ms(Player(tool, output).play)
    yield from stage.stall(Player(tool, output, exits=True).play)


def write_project(programs: list[list[str]], tool: Harness) -> None:
    tables = (f"[harness.h{i}]\nargs = {json.dumps(argv)}\n" for i, argv in enumerate(programs))
    (tool.home / "harness.toml").write_text('[project]\nname = "load"\n' + "".join(tables))


def replay(tool: Harness, plan: Plan) -> Figures:
    """The program writes only in its first run, so the second server has only the log to read."""
    first = Stage(tool)
    yield first.worst_echo()
    (tool.home / "once").write_bytes(repeated(MARKED_LETTER, MB) + b"\nwritten\n")
    write_project([["-c", "cat once && rm once; exec sleep 3600"]], tool)
    tool.run("up")
    tool.run("wait", "--for", "written", "load/h0")
    tool.run("daemon", "stop", "--force")
    second = Stage(tool)
    yield second.worst_echo(lambda: wait_until(lambda: "written" in tool.run("logs", "load/h0")))
    yield from (first.start_ms, second.start_ms)


def under_a_wait(tool: Harness, output: bytes, pattern: str = "READY") -> Callable[[], None]:
    """Starts a wait that only the last line satisfies; returns what plays the output to it."""
    player = Player(tool, output + b"\nREADY\n")
    pid, result = tool.launch([*tool.base, "wait", "--for", pattern, player.name])
    settle([pid, *tool.server()])

    def play() -> None:
        player.play()
        result()

    return play


def wait_updates(tool: Harness, plan: Plan) -> Figures:
    yield from Stage(tool).stall(under_a_wait(tool, UPDATES))


def wait_lines(tool: Harness, plan: Plan) -> Figures:
    stage, output = Stage(tool), PLAIN_LINE * (plan.history // 2)
    yield from stage.stall(under_a_wait(tool, output))
    for pattern in ("READY", "(?i)error|fail|ready"):
        yield stage.cpu_ms(Player(tool, output).play)
        yield stage.cpu_ms(under_a_wait(tool, output, pattern))


def wait_timeout(tool: Harness, plan: Plan) -> Figures:
    tool.env["HARNESS_SCROLLBACK"] = "100000"
    stage, player = Stage(tool), Player(tool, PLAIN_LINE * 100_000)
    player.play()

    def search() -> None:
        pattern = "(?i)error|fail"
        tool.run("wait", "--timeout", "100ms", "--for", pattern, player.name, statuses=(124,))

    yield from stage.stall(search)
    yield from (100, milliseconds(search))


def unread_input(tool: Harness, plan: Plan) -> Figures:
    """nohup closes the terminal, so the master hangs up while input is queued for it."""
    stage, name = Stage(tool), tool.start("nohup", ["nohup", "sleep", "60"])
    idle_ms = stage.cpu_ms_during(lambda: time.sleep(1))
    text = repeated(PLAIN_LINE, 100_000).decode()
    yield from stage.stall(lambda: tool.run("send", name, text, statuses=(0, 1)))
    yield from (idle_ms, stage.cpu_ms_during(lambda: time.sleep(1)))


def on_a_slow_disk(tool: Harness, *command: str | Path) -> Figures:
    """Only the server has the library, and the command must run into one of its delays."""
    mark, plain = tool.home / "delayed", tool.env
    library = tool.probe.with_name("slow_disk.so")
    tool.env = plain | {"LD_PRELOAD": str(library), "SLOW_DISK_MARK": str(mark)}
    stage = Stage(tool)
    tool.env = plain

    def load() -> None:
        mark.unlink(missing_ok=True)
        tool.run(*command)
        time.sleep(1.2)  # a delay may begin after the answer
        if not mark.exists():
            raise Failure("nothing was delayed: a static binary cannot preload a library")

    yield from stage.stall(load)


def slow_fsync(tool: Harness, plan: Plan) -> Figures:
    write_project([["sleep", "3600"]], tool)
    yield from on_a_slow_disk(tool, "up")


def hung_workdir(tool: Harness, plan: Plan) -> Figures:
    (folder := tool.home / "hung-mount").mkdir()
    yield from on_a_slow_disk(tool, "run", "--detach", "--workdir", folder, "sleep", "3600")


def hung_log(tool: Harness, plan: Plan) -> Figures:
    (folder := tool.home / "hung-mount").mkdir()
    program = ["sh", "-c", "echo logged; exec sleep 3600"]
    yield from on_a_slow_disk(tool, "run", "--detach", "--log", folder / "log", *program)


def links(tool: Harness, plan: Plan) -> Figures:
    """Two linked cells are doubled along the first row, and then that row down the screen."""
    output = "".join(f"\033]8;;file:///{letter * 2500}\033\\{letter}" for letter in "ab")
    output += "\033]8;;\033\\"
    output += "".join(f"\033[1;1;1;{2**n};1;1;{2**n + 1};1$v" for n in range(1, 10))
    output += "".join(f"\033[1;1;{2**n};1000;1;{2**n + 1};1;1$v" for n in range(10))
    stage, player = Stage(tool), Player(tool, output.encode(), HUGE)

    def capture() -> None:
        tool.run("capture", "--ansi", player.name)

    def copy_and_capture() -> None:
        player.play()
        capture()

    yield from stage.stall(copy_and_capture)
    yield from stage.peak(capture)


def full_screen() -> bytes:
    """For the largest size: about as many runs of style, links and marks as a screen may hold."""
    colours = "\033[0;1;3;4;38;2;{0};200;200;48;2;200;{0};200;58;2;100;100;{0}m"
    link = "\033]8;;file:///{0:0110}\033\\"
    row = "".join((colours + link).format(n) + "e\u0301" * 16 for n in range(100, 225))
    copies = "".join(f"\033[1;1;{2**n};2000;1;{2**n + 1};1;1$v" for n in range(10))
    return f"{row}\033]8;;\033\\\033[m{copies}\033[1000HEND".encode()


def largest_screen(tool: Harness, plan: Plan) -> Figures:
    stage, player = Stage(tool), Player(tool, full_screen(), LARGEST)

    def fill() -> None:
        player.play()
        time.sleep(1)  # the keeper has its copy by then

    yield from stage.stall(fill)
    yield from stage.stall(lambda: tool.run("capture", "--ansi", player.name))
    argv = [*tool.base, "attach", player.name]
    terminals: list[Terminal] = []

    def attach() -> None:
        terminals.append(Terminal(argv, tool.env, tool.resources, LARGEST))
        terminals[0].watch("END")

    yield from stage.stall(attach)
    yield from stage.stall(lambda: resize(tool, terminals[0], player.name, HUGE))


def resize(tool: Harness, terminal: Terminal, name: str, size: Size) -> None:
    cols, rows = size
    termios.tcsetwinsize(terminal.fd, (rows, cols))
    while json.loads(tool.run("describe", "--json", name))["cols"] != cols:
        terminal.watch(seconds=0.02)
    terminal.watch(seconds=0.1)


def largest_regex(tool: Harness, plan: Plan) -> Figures:
    stage, name = Stage(tool), tool.start("idle", [tool.probe, "sink"])
    wait = ["wait", "--timeout", "200ms", "--for", ".{2048}", name]
    yield from stage.stall(lambda: tool.run(*wait, statuses=(124,)))


def children(tool: Harness, plan: Plan) -> Figures:
    """Each job has a process group of its own, so each is looked for and signalled."""
    script = f"set -m; for n in $(seq {plan.crowd}); do sleep 3600 & done; echo READY; read line"
    stage, name = Stage(tool), tool.start("parent", ["sh", "-c", script])
    tool.run("wait", "--for", "READY", name)
    yield from stage.stall(lambda: tool.run("stop", name))


def paste(tool: Harness, plan: Plan) -> Figures:
    stage, player = Stage(tool), Player(tool, b"\033[?2004hbusy")
    player.play()
    terminal = tool.attach(player.name)
    terminal.watch("busy")
    os.set_blocking(terminal.fd, False)

    def type_it() -> None:
        rest = memoryview(b"\033[200~" + repeated(PLAIN_LINE, 6 * MB) + b"\033[201~")
        while rest:
            terminal.read(wait=0)
            if select.select([], [terminal.fd], [], 0.01)[1]:
                rest = rest[os.write(terminal.fd, rest[:65536]) :]

    yield from stage.stall(type_it)


def largest_history(tool: Harness, plan: Plan) -> Figures:
    tool.env["HARNESS_SCROLLBACK"] = str(plan.history)
    stage, session = Stage(tool), Session(tool)
    session.fill_history(plan.history // HISTORY)
    yield from stage.stall(lambda: tool.run("logs", "--lines", "all", session.name))
    yield from stage.stall(lambda: tool.run("logs", "--ansi", "--lines", "all", session.name))
    argv = [*tool.base, "attach", "--lines", "0", session.name]
    terminal = Terminal(argv, tool.env, tool.resources)
    terminal.watch(f"=END-{session.control.run}=")

    def narrow_and_widen() -> None:
        resize(tool, terminal, session.name, (80, 24))
        resize(tool, terminal, session.name, (COLS, ROWS))

    yield from stage.stall(narrow_and_widen)
    tool.detach(terminal)
    yield from stage.stall(session.time_attach)


def project(tool: Harness, plan: Plan) -> Figures:
    stage = Stage(tool)
    write_project([[str(tool.probe), "sink"]] * plan.crowd, tool)

    def list_all() -> None:
        if (listed := tool.run("ls").count("running")) != plan.crowd + 1:
            raise Failure(f"{listed} of {plan.crowd + 1} harnesses are running")

    yield from stage.stall(lambda: tool.run("up"))
    yield from stage.stall(list_all)
    yield from stage.stall(lambda: tool.run("down"))


def removal(tool: Harness, plan: Plan) -> Figures:
    """Keys are typed during both removals, so that both figures for CPU include them."""
    stage = Stage(tool)
    used_ms: list[float] = []

    def remove(count: int) -> float:
        names = [tool.start("idle", [tool.probe, "sink"]) for _ in range(count)]
        request = functools.partial(tool.run, "rm", *names)
        return stage.worst_echo(lambda: used_ms.append(stage.cpu_ms_during(request)))

    yield stage.worst_echo()
    remove(plan.crowd // 10)
    yield remove(plan.crowd)
    yield from used_ms


def fill_histories(tool: Harness, plan: Plan) -> str:
    """In a full run they come to about 85 MB. Returns the name of one."""
    sessions = [Session(tool) for _ in range(6)]
    for session in sessions:
        session.fill_history(plan.history // 10 // HISTORY)
    return sessions[0].name


def worst_echo_in_upgrade(stage: Stage, name: str, statuses: tuple[int, ...] = (0,)) -> float:
    """A loop that died in the upgrade has been replaced by one with no history."""
    held_ms = stage.worst_echo(lambda: stage.upgrade(statuses))
    if stage.tool.run("logs", "--lines", "1000", name).count("#") < 900:
        raise Failure("the upgrade lost history")
    return held_ms


def upgrade_histories(tool: Harness, plan: Plan) -> Figures:
    tool.env["HARNESS_SCROLLBACK"] = str(plan.history // 10)
    stage = Stage(tool)
    empty_mb = stage.memory_mb()
    name = fill_histories(tool, plan)
    histories = bytearray(b"x") * int((stage.memory_mb() - empty_mb) * MB)
    yield stage.worst_echo()
    yield (held_ms := worst_echo_in_upgrade(stage, name))
    yield from (milliseconds(histories.copy), held_ms)
    yield from stage.peak(stage.upgrade)


def upgrade_cramped(tool: Harness, plan: Plan) -> Figures:
    """The upgrade may be refused."""
    tool.env["HARNESS_SCROLLBACK"] = str(plan.history // 10)
    stage = Stage(tool)
    name = fill_histories(tool, plan)
    size_kib = max(proc_sum([Path(f"/proc/{pid}/status")], "VmSize") for pid in stage.server)
    stage.limit_memory(size_kib * 1024 + 50 * MB)
    yield stage.worst_echo()
    yield worst_echo_in_upgrade(stage, name, statuses=(0, 1))


def upgrade_input(tool: Harness, plan: Plan) -> Figures:
    stage = Stage(tool)
    name = tool.start("deaf", ["sh", "-c", "stty raw -echo; echo deaf; exec sleep 3600"])
    tool.run("wait", "--for", "deaf", name)
    (path := tool.home / "input").write_bytes(repeated(bytes(range(256)), 3 * MB))
    with path.open("rb") as file:
        tool.launch([*tool.base, "send", "--raw", name, "-"], file.fileno())[1]()
    yield from stage.peak(stage.upgrade)
    yield from stage.stall(stage.upgrade)
