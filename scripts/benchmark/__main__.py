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
from . import comparisons, report, scale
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
    add_subset(parser, "--only", list(dict.fromkeys(trial.metric for trial in TRIALS)))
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


def compile_probe(folder: Path) -> Path:
    probe, source = folder / "probe", Path(__file__).with_name("probe.c")
    if not shutil.which("cc") or subprocess.run(["cc", "-O2", "-o", probe, source]).returncode:
        sys.exit(f"bench: cannot compile {source}\n  next: install a C compiler as `cc`")
    return probe


def main() -> int:
    args = parse_arguments()
    binaries = find_binaries(args.tools, args.harness)
    results: dict[str, Columns] = {}
    adopt_descendants()
    with tempfile.TemporaryDirectory(prefix="bench") as work, contextlib.chdir(work):
        probe = compile_probe(Path.cwd())
        write_workloads(probe.parent, args.seed)
        if not args.json:
            print(report.heading(binaries), flush=True)
        for trial in (trial for trial in TRIALS if trial.metric in args.only):
            rows = measure(trial, binaries, probe, QUICK if args.quick else FULL)
            results |= rows
            if not args.json:
                for label, columns in rows.items():
                    print(report.table_row(label, columns), flush=True)
    if args.json:
        table = {label: report.json_row(columns) for label, columns in results.items()}
        print(json.dumps({"seed": args.seed, "quick": args.quick, "results": table}, indent=1))
    return int(any(report.problems(columns.get("harness", [])) for columns in results.values()))


if __name__ == "__main__":
    sys.exit(main())
