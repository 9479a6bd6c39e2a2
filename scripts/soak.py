#!/usr/bin/env python3
"""Puts a private server through a seeded mix of steps, then looks for leaks (Linux).

In some steps the server's loop is killed, at a random moment. After each step every program must
have the name, state, pid and exit status that it should, and run once, and a witness harness must
answer. After a kill, a line is also typed at every viewer.

At the end all but the witness are removed. The keeper and the loop must then hold no more
descriptors, processes, scratch folders or agent links than at the start, and at most {margin} KiB
more memory each, with no panic in the log. A new process has a fresh heap, so the last upgrade is
at the half-way point, and the last {calm} steps have no kill.
"""

import argparse
import contextlib
import os
import random
import resource
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

from benchmark.processes import Failure, adopt_descendants
from soaking.host import Host, private_host
from soaking.leaks import KINDS, MEMORY_MARGIN_KIB, Baseline
from soaking.steps import Mix

TOP = Path(__file__).resolve().parent.parent
CALM_STEPS = 100


def restore_signals() -> None:
    """Children inherit ignored and blocked signals: a client could then miss a resize."""
    # Python ignores these two for itself, and each child gets them back when it is started.
    for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


def start_witness(host: Host) -> Baseline:
    witness = host.start("witness")
    host.check_answers(witness)
    # A server opens its state at the first project, and keeps it open.
    host.run("up")
    host.run("down")
    return Baseline(host, witness)


def soak(binary: Path, seed: int, steps: int, kills: int) -> None:
    with private_host(binary) as host:
        baseline = start_witness(host)
        mix, half = Mix(host, baseline.witness, seed), steps // 2
        deadly = set(random.Random(seed).sample(range(steps - CALM_STEPS), kills) if kills else [])
        done: list[str] = []
        try:
            for number in range(steps):
                with_kill = number in deadly
                step = mix.upgrade if number == half else mix.choose(number < half, with_kill)
                done.append(step.__name__ + (" with a kill" if with_kill else ""))
                mix.take(step, with_kill)
                if len(done) % 100 == 0:
                    print(f"{len(done)} of {steps} steps; {host.killer.kills} kills", flush=True)
            mix.clear()
            if faults := baseline.faults():
                raise Failure("\n".join(f"{kind}: {fault}" for kind, fault in faults.items()))
        except (Failure, OSError) as error:
            where = f"after {len(done)} steps, the last being {', '.join(done[-6:])}"
            log = [f"log: {line}" for line in baseline.log_lines()[-5:]]
            raise Failure("\n".join([where, str(error), *log])) from error
        print(", ".join(f"{count} {name}" for name, count in Counter(done).most_common()))
        print(f"{host.killer.kills} kills cut off {host.cut_off} requests, and lost nothing")
        grown = ", ".join(f"{role} {kib:+} KiB" for role, kib in baseline.growth_kib().items())
        print(f"seed {seed}: no leak; {grown}, of {MEMORY_MARGIN_KIB} allowed")


def self_test(binary: Path) -> None:
    for kind in KINDS:
        with private_host(binary) as host, contextlib.ExitStack() as resources:
            host.env["HARNESS_SCROLLBACK"] = "100000"  # room to outgrow the margin
            baseline = start_witness(host)
            baseline.plant(kind, resources)
            if not baseline.finds_only(kind):
                raise Failure(f"planted: {kind}; found: {baseline.faults_now() or 'nothing'}")
            print(f"caught {kind}: {baseline.faults_now()[kind]}")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__.format(margin=MEMORY_MARGIN_KIB, calm=CALM_STEPS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    built = Path(os.environ.get("CARGO_TARGET_DIR") or TOP / "target") / "debug/harness"
    add = parser.add_argument
    add("--harness", metavar="PATH", type=Path, default=built, help="default: the debug build")
    add("--seed", metavar="N", type=int, default=1, help="chooses the steps (default: 1)")
    add("--steps", metavar="N", type=int, help="default: 200, and two for each kill")
    add("--kills", metavar="N", type=int, default=30, help="of the loop (default: %(default)s)")
    add("--self-test", action="store_true", help="plant each kind of leak and see it caught")
    args = parser.parse_args()
    binary = args.harness.absolute()
    if not (binary.is_file() and os.access(binary, os.X_OK)):
        parser.error(f"cannot run {binary}; run `cargo build`, or give --harness PATH")
    if args.kills < 0:
        parser.error("--kills must be at least 0")
    if args.steps is None:
        args.steps = 200 + 2 * args.kills
    if args.steps < (least := args.kills + CALM_STEPS if args.kills else 1):
        parser.error(f"--steps must be at least {least} with --kills {args.kills}")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # an aborted loop leaves no core file
    restore_signals()
    adopt_descendants()
    try:
        if args.self_test:
            self_test(binary)
        else:
            soak(binary, args.seed, args.steps, args.kills)
    except (Failure, OSError, subprocess.TimeoutExpired) as error:
        mix = f"--seed {args.seed} --steps {args.steps} --kills {args.kills}"
        again = "--self-test" if args.self_test else mix
        print(f"soak: {error}\n  next: repeat it with {again}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
