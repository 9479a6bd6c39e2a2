"""The benchmark's command line."""

import argparse
import contextlib
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import __doc__ as description
from . import comparisons, report, scale, stalls
from .processes import adopt_descendants
from .rounds import FULL, QUICK, Columns, measure
from .tools import TOOLS
from .workloads import write_workloads

TRIALS = comparisons.TRIALS + scale.TRIALS


def add_subset(parser: argparse.ArgumentParser, flag: str, known: Sequence[str]) -> None:
    choices = f"any of {', '.join(known)}"

    def parse(text: str) -> list[str]:
        if unknown := sorted(set(text.split(",")) - set(known)):
            raise argparse.ArgumentTypeError(f"unknown: {', '.join(unknown)}; give {choices}")
        return text.split(",")

    parser.add_argument(flag, type=parse, default=known, metavar="A,B", help=choices)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add_subset(parser, "--tools", list(TOOLS))
    metrics = dict.fromkeys(trial.metric for trial in TRIALS)
    add_subset(parser, "--only", [*metrics, stalls.SECTION])
    add_subset(parser, "--loads", list(stalls.LOADS))
    parser.add_argument("--harness", metavar="PATH", default="", help="instead of a new build")
    parser.add_argument("--quick", action="store_true", help="fewer and shorter rounds")
    parser.add_argument("--seed", metavar="N", type=int, default=1, help="varies the workloads")
    parser.add_argument("--json", action="store_true", help="print medians and samples as JSON")
    return parser.parse_args()


def find_binaries(tools: Sequence[str], harness: str) -> dict[str, Path]:
    binaries = {}
    for name in tools:
        wanted = {"harness": str(Path(harness).absolute()), "bare": "sh"}.get(name, name)
        if path := shutil.which(wanted):
            binaries[name] = Path(path).absolute()
        elif name == "harness":
            sys.exit(f"bench: cannot run {wanted}\n  next: give --harness the path of a binary")
        else:
            print(f"bench: {name} is not on PATH, so it is left out", file=sys.stderr)
    return binaries


def compile_c(product: Path, *flags: str) -> Path:
    source = Path(__file__).with_name(f"{product.stem}.c")
    command = ["cc", "-O2", "-o", str(product), str(source), *flags]
    if not shutil.which("cc") or subprocess.run(command).returncode:
        sys.exit(f"bench: cannot compile {source}\n  next: install a C compiler as `cc`")
    return product


def main() -> int:
    args = parse_arguments()
    binaries = find_binaries(args.tools, args.harness)
    results: dict[str, Columns] = {}
    plan = QUICK if args.quick else FULL

    def show(line: str) -> None:
        if not args.json:
            print(line, flush=True)

    adopt_descendants()
    with tempfile.TemporaryDirectory(prefix="bench") as work, contextlib.chdir(work):
        probe = compile_c(Path.cwd() / "probe")
        write_workloads(probe.parent, args.seed)
        if trials := [trial for trial in TRIALS if trial.metric in args.only]:
            show(report.heading(binaries))
        for trial in trials:
            for label, columns in measure(trial, binaries, probe, plan).items():
                results[label] = columns
                show(report.table_row(label, columns))
        if stalls.SECTION in args.only and "harness" in binaries:
            compile_c(probe.with_name("slow_disk.so"), "-shared", "-fPIC", "-ldl")
            show(report.stalls_heading(stalls.SECTION))
            for name in args.loads:
                for label, columns in stalls.measure(
                    name, binaries["harness"], probe, plan
                ).items():
                    results[f"{stalls.SECTION}: {label}"] = columns
                    show(report.stalls_row(label, columns))
    if args.json:
        table = {label: report.json_row(columns) for label, columns in results.items()}
        print(json.dumps({"seed": args.seed, "quick": args.quick, "results": table}, indent=1))
    return int(any(report.problems(columns.get("harness", [])) for columns in results.values()))


if __name__ == "__main__":
    sys.exit(main())
