#!/usr/bin/env python3
"""Puts a private server through a seeded mix of steps, then looks for leaks (Linux).

After each step a witness harness must still have its pid, and answer. At the end all the others
are removed, and the server must hold no more descriptors, processes, scratch folders or agent
links than at the start, at most {margin} KiB more heap and stack, and no panic in its log. An
upgrade starts the heap afresh, so the last one is at the half-way point.
"""

import argparse
import contextlib
import os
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
    return Baseline(host, witness)


def soak(binary: Path, seed: int, steps: int) -> None:
    with private_host(binary) as host:
        baseline = start_witness(host)
        mix, half = Mix(host, baseline.witness, seed), steps // 2
        done: list[str] = []
        try:
            for number in range(steps):
                step = mix.upgrade if number == half else mix.choose(may_upgrade=number < half)
                done.append(step.__name__)
                step()
                mix.check_survivors()
            mix.clear()
            mix.check_survivors()
            if faults := baseline.faults():
                raise Failure("\n".join(f"{kind}: {fault}" for kind, fault in faults.items()))
        except (Failure, OSError) as error:
            where = f"after {len(done)} steps, the last being {', '.join(done[-6:])}"
            log = [f"log: {line}" for line in baseline.log_lines()[-5:]]
            raise Failure("\n".join([where, str(error), *log])) from error
        print(", ".join(f"{count} {name}" for name, count in Counter(done).most_common()))
        grown = baseline.memory_kib() - baseline.first_kib
        print(f"seed {seed}: no leak; memory {grown:+} KiB, of {MEMORY_MARGIN_KIB} allowed")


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
        description=__doc__.format(margin=MEMORY_MARGIN_KIB),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    built = Path(os.environ.get("CARGO_TARGET_DIR") or TOP / "target") / "debug/harness"
    add = parser.add_argument
    add("--harness", metavar="PATH", type=Path, default=built, help="default: the debug build")
    add("--seed", metavar="N", type=int, default=1, help="chooses the steps (default: 1)")
    add("--steps", metavar="N", type=int, default=200, help="default: %(default)s")
    add("--self-test", action="store_true", help="plant each kind of leak and see it caught")
    args = parser.parse_args()
    binary = args.harness.absolute()
    if not (binary.is_file() and os.access(binary, os.X_OK)):
        parser.error(f"cannot run {binary}; run `cargo build`, or give --harness PATH")
    if args.steps < 1:
        parser.error("--steps must be at least 1")
    restore_signals()
    adopt_descendants()
    try:
        if args.self_test:
            self_test(binary)
        else:
            soak(binary, args.seed, args.steps)
    except (Failure, OSError, subprocess.TimeoutExpired) as error:
        again = "--self-test" if args.self_test else f"--seed {args.seed} --steps {args.steps}"
        print(f"soak: {error}\n  next: repeat it with {again}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
