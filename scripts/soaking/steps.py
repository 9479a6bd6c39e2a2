"""The things that a soak does, each with a check that it took effect.

The loop may be killed once during any step. A request that this cuts off has taken effect or has
not: the step checks that it is one of the two, and then finishes its work. So a step always
leaves the same world, and the choice of the next depends on the seed alone, never on timing.
"""

import json
import math
import os
import random
import signal
import termios
from collections.abc import Callable
from typing import Any

from benchmark.processes import Failure, family

from .host import LOOP_DIED, PROJECT, Host, Viewer
from .world import Program, World

MOST_HARNESSES, MOST_VIEWERS = 6, 8
# From before a client has connected to after most requests have been answered.
KILL_DELAYS_S = (0.001, 0.06)

Step = Callable[[], None]


class Mix:
    def __init__(self, host: Host, witness: str, seed: int) -> None:
        self.host, self.world, self.rng = host, World(host, witness), random.Random(seed)

    def choose(self, may_upgrade: bool, with_kill: bool) -> Step:
        others, running = self.world.others, self.world.running()
        weights: dict[Step, int] = {}
        if len(others) < MOST_HARNESSES:
            weights[self.run] = 5
        if len(self.host.viewers) < MOST_VIEWERS:
            weights[self.attach] = 10
        weights[self.down if any(program.durable for program in others) else self.up] = 1
        if others:
            weights |= {self.restart: 3, self.rm: 2}
        if running:
            weights |= {self.flood: 4, self.fork: 1, self.stop: 1}
        if len(running) < len(others):
            weights[self.start] = 3
        if self.mortals():
            weights[self.exit] = 1
        if self.mortals() and with_kill:
            weights[self.exit_in_the_gap] = 3
        if with_kill:
            weights[self.kill_in_recovery] = 2
        if self.host.viewers:
            weights |= {self.type: 5, self.resize: 4, self.hang_up: 1, self.kill_client: 1}
            weights |= {self.detach: 1, self.detach_by_key: 1}
        if self.splitters():
            weights[self.split] = 3
        if may_upgrade:
            weights[self.upgrade] = 3
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def take(self, step: Step, with_kill: bool) -> None:
        killer = self.host.killer
        if with_kill:
            if self.world.loop is None:
                raise Failure("this server has no keeper to outlive its loop: give --kills 0")
            number = signal.SIGABRT if self.rng.random() < 0.15 else signal.SIGKILL
            delay_s = math.exp(self.rng.uniform(*map(math.log, KILL_DELAYS_S)))
            killer.aim(self.world.loop, number, delay_s)
        step()
        killer.fire()  # if the step was quicker than the delay
        if killer.has_fired:
            self.world.expect_new_loop()
            killer.has_fired = False
            self.world.check_viewers()
        self.world.check()

    def settled(self, name: str) -> dict[str, Any] | None:
        """A harness's info once it is not on its way to another state; None if it is not listed."""
        found: dict[str, dict[str, Any]] = {}

        def is_settled() -> bool:
            found.clear()
            found.update(
                (info["name"], info) for info in json.loads(self.host.run("list", "--json"))
            )
            return name not in found or found[name]["state"] not in ("stopping", "restarting")

        self.host.wait_for(f"{name} to settle", is_settled)
        return found.get(name)

    def request(self, program: Program, *verb: str) -> None:
        """Repeats a request that was cut off, if it has left the program as it was."""
        if self.host.attempt(*verb, program.name) is not None:
            return
        info = self.settled(program.name)
        if info and (info["state"], info["pid"]) == (program.state, program.pid):
            self.host.run(*verb, program.name)

    def adopt_new_run(self, program: Program) -> None:
        def has_new_process() -> bool:
            return self.host.ask("describe", program.name)["pid"] not in (program.pid, None)

        self.host.wait_for(f"{program.name} to have a new process", has_new_process)
        program.pid = self.host.ask("describe", program.name)["pid"]
        program.state = "running"
        program.status = None
        self.host.check_answers(program.name)
        self.world.recount(program.name)

    def expect_leaving(self, viewer: Viewer, status: int) -> None:
        self.host.see_off(viewer)
        if viewer.status != status:
            raise Failure(
                f"a client of {viewer.name} should return {status}, but {viewer.ending()}"
            )

    def expect_end(self, program: Program, state: str, status: int) -> None:
        self.host.run("wait", program.name, status=status)
        program.ended(state, status)
        for viewer in self.host.viewers_of(program.name):
            self.expect_leaving(viewer, status)

    def run(self) -> None:
        slug, status = next(self.host.words), self.rng.randint(2, 100)
        command = ("run", "--detach", "--name", slug, "sh", "guest", str(status))
        name = self.host.attempt(*command)
        if name is None:  # a second copy would show in the check of the world
            name = self.host.run("run", "--reuse", *command[1:])
        self.world.others.append(Program(name.strip(), None, status))
        self.adopt_new_run(self.world.others[-1])

    def up(self) -> None:
        self.host.run("up")
        for name, (policy, status) in PROJECT.items():
            program = Program(f"soak/{name}", None, status, durable=True, revives=policy != "no")
            self.world.others.append(program)
            self.adopt_new_run(program)

    def down(self) -> None:
        members = [program for program in self.world.others if program.durable]
        if self.host.attempt("down") is None and any(self.settled(each.name) for each in members):
            self.host.run("down")
        for program in members:
            self.forget(program)

    def attach(self) -> None:
        name = self.rng.choice([self.world.witness, *self.world.running()]).name
        read_only, reads = self.rng.random() < 0.25, self.rng.random() < 0.7
        viewer = Viewer(self.host, name, read_only, reads)
        self.host.viewers.append(viewer)

        def has_arrived_or_left() -> bool:
            attached = self.host.ask("describe", name)["attached"]
            return viewer.has_exited() or viewer.pid in (each["pid"] for each in attached)

        self.host.wait_for(f"a client to attach to {name}", has_arrived_or_left)
        if viewer.has_exited():
            viewer.read()
            if not (self.host.killer.has_fired and LOOP_DIED.encode() in viewer.seen):
                raise Failure(f"an attach to {name} {viewer.ending()}")
            self.host.hang_up(viewer)
            self.host.viewers.append(Viewer(self.host, name, read_only, reads))
        self.world.recount(name)

    def type(self) -> None:
        self.world.check_typing(self.rng.choice(self.host.viewers))

    def resize(self) -> None:
        viewer = self.rng.choice(self.host.viewers)
        size = self.rng.randint(5, 70), self.rng.randint(20, 250)
        termios.tcsetwinsize(viewer.master, size)

        def is_taken() -> bool:
            info = self.host.ask("describe", viewer.name)
            # The project has several windows, so its viewers may have a status line.
            heights = (size[0], size[0] - 1) if info["project"] else (size[0],)
            return info["cols"] == size[1] and info["rows"] in heights

        if not viewer.read_only and self.host.viewers_of(viewer.name) == [viewer]:
            self.host.wait_for(f"{viewer.name} to take its only viewer's size", is_taken)

    def splitters(self) -> list[Viewer]:
        """Those whose session has one window."""
        return [each for each in self.host.viewers if not each.read_only and "/" not in each.name]

    def split(self) -> None:
        """Shows a second window beside the viewer's own, and removes it again."""
        viewer, label = self.rng.choice(self.splitters()), next(self.host.words)
        viewer.reads = True
        command = ("run", "--detach", "--reuse", "--in", viewer.name, "--name", label, "cat")
        name = self.host.run(*command).strip()

        def is_beside() -> bool:
            return bool(self.host.ask("describe", name)["viewers"])

        def has_split() -> bool:
            # A kill can lose the keys. Typed twice, they come to the same.
            viewer.type(b"\x02Q\x02%")
            return self.host.holds_within(0.5, is_beside)

        self.host.wait_for(f"a region for {name}", has_split)
        if self.host.attempt("rm", name) is None and self.settled(name):
            self.host.run("rm", name)
        self.host.wait_for(f"{name} to go", lambda: self.settled(name) is None)
        self.world.recount(viewer.name)
        self.world.check_typing(viewer)

    def flood(self) -> None:
        """Runs on beside the steps that follow."""
        name = self.rng.choice(self.world.running()).name
        self.host.tell(name, f"flood {self.rng.randint(1_000, 40_000)}")

    def fork(self) -> None:
        """Leaves a background process, which must end with the run."""
        self.host.tell(self.rng.choice(self.world.running()).name, "fork")

    def hang_up(self) -> None:
        self.host.hang_up(viewer := self.rng.choice(self.host.viewers))
        self.world.recount(viewer.name)

    def kill_client(self) -> None:
        viewer = self.rng.choice(self.host.viewers)
        os.kill(viewer.pid, signal.SIGKILL)
        self.host.wait_for("a killed client to end", viewer.has_exited)
        # While its terminal is still open, so that it is the kill that the server notices.
        self.host.expect_viewers(viewer.name, len(self.host.viewers_of(viewer.name)) - 1)
        self.host.hang_up(viewer)

    def send_away(self, viewers: list[Viewer], ask: Callable[[], object]) -> None:
        """A kill can lose the request, or fall before the viewers are back to hear it."""
        for viewer in viewers:
            viewer.reads = True
        ask()

        def have_left() -> bool:
            if self.host.holds_within(0.3, lambda: all(each.has_exited() for each in viewers)):
                return True
            if self.host.killer.has_fired:
                ask()
            return False

        self.host.wait_for(f"clients of {viewers[0].name} to detach", have_left)
        for viewer in viewers:
            self.expect_leaving(viewer, 0)
        self.world.recount(viewers[0].name)

    def detach(self) -> None:
        name = self.rng.choice(self.host.viewers).name
        self.send_away(self.host.viewers_of(name), lambda: self.host.run("detach", name))

    def detach_by_key(self) -> None:
        viewer = self.rng.choice(self.host.viewers)
        self.send_away([viewer], lambda: viewer.type(b"\x02d"))

    def start(self) -> None:
        program = self.rng.choice([each for each in self.world.others if each.state != "running"])
        self.request(program, "start")
        self.adopt_new_run(program)

    def restart(self) -> None:
        program = self.rng.choice(self.world.others)
        self.request(program, "restart")
        self.adopt_new_run(program)

    def stop(self) -> None:
        program = self.rng.choice(self.world.running())
        self.request(program, "stop")
        self.expect_end(
            program, "stopped", 128 + (signal.SIGTERM if program.durable else signal.SIGHUP)
        )

    def mortals(self) -> list[Program]:
        """A third exit in a row would make a program that is restarted wait as flapping."""
        return [each for each in self.world.running() if not each.revives or each.exits < 2]

    def exit(self) -> None:
        """By a signal from outside, so that the exit needs no loop."""
        program = self.rng.choice(self.mortals())
        assert program.pid is not None
        by_itself = self.rng.random() < 0.7
        os.kill(program.pid, signal.SIGUSR1 if by_itself else signal.SIGKILL)
        status = program.own_status if by_itself else 128 + signal.SIGKILL
        program.exits += 1
        if not program.revives:
            self.expect_end(program, "exited", status)
            return
        self.adopt_new_run(program)
        if (last := self.host.ask("describe", program.name)["last_exit_code"]) != status:
            raise Failure(f"{program.name} exited with {status}, but the server says {last}")

    def exit_in_the_gap(self) -> None:
        """Just after the kill; or while the loop is frozen, so that the news dies with it."""
        killer = self.host.killer
        if self.rng.random() < 0.5:
            killer.fire()
        else:
            killer.freeze()
        self.exit()

    def kill_in_recovery(self) -> None:
        """Kills the next loop too, before it can say its pid. No other child is starting."""
        killer, world = self.host.killer, self.world

        def newborn() -> set[int]:
            return set(family(world.keeper, self.host.binary)) - {world.keeper, world.loop}

        killer.fire()
        self.host.wait_for("the keeper to start a loop", newborn)
        world.loop = min(newborn())
        killer.aim(world.loop, signal.SIGKILL, self.rng.uniform(0, 0.005))
        self.host.wait_for("the second kill", lambda: killer.target is None)

    def upgrade(self) -> None:
        self.host.run("daemon", "upgrade")
        for program in (self.world.witness, *self.world.running()):
            self.world.recount(program.name)

    def rm(self) -> None:
        program = self.rng.choice(self.world.others)
        self.request(program, "rm", *(["--force"] if self.rng.random() < 0.3 else []))
        self.forget(program)

    def forget(self, program: Program) -> None:
        if info := self.settled(program.name):
            raise Failure(f"{program.name} is still listed, as {info['state']}")
        self.world.others.remove(program)
        for viewer in self.host.viewers_of(program.name):
            self.host.see_off(viewer)

    def clear(self) -> None:
        """Leaves only the witness, with no viewer."""
        while self.world.others:
            self.rm()
        if self.host.viewers:
            self.detach()
        self.world.check()
