"""The text that floods are made of."""

import random
from pathlib import Path

COLS, ROWS, HISTORY = 200, 50, 10_000
WORKLOADS = ("ascii", "sgr", "cjk", "marks", "repaint")
SERIAL = "#0000000 "  # starts each line; the probe fills it in as it writes
LETTERS = "abcdefghijklmnopqrstuvwxyz0123456789/.:"
WIDE_BLOCKS = [(0x4E00, 0x9FA5), (0x3041, 0x3093), (0x1F600, 0x1F640)]
THAI_MARKS = ("", "\u0e35", "\u0e48", "\u0e37\u0e49")


def words(rng: random.Random, width: int) -> str:
    text = ""
    while len(text) < width:
        text += "".join(rng.choices(LETTERS, k=rng.randint(2, 10))) + " "
    return text[: width - 1] + "."


def coloured(rng: random.Random, width: int, runs: int) -> str:
    styles = (f"3{rng.randint(1, 6)}", f"1;3{rng.randint(1, 6)}", f"38;5;{rng.randint(17, 230)}")
    return "".join(
        f"\033[{rng.choice(styles)}m{words(rng, width // runs)}\033[0m" for _ in range(runs)
    )


def line(kind: str, rng: random.Random, index: int) -> str:
    if kind == "ascii":
        return f"{SERIAL}{words(rng, rng.randint(50, 130))}\n"
    if kind == "sgr":  # exactly 100 columns in 7 coloured runs
        return f"{SERIAL}{coloured(rng, 91, 7)}\n"
    if kind == "cjk":
        blocks = rng.choices(WIDE_BLOCKS, [6, 3, 1], k=40)
        return SERIAL + "".join(chr(rng.randint(*block)) for block in blocks) + "\n"
    if kind == "marks":  # it ends in an emoji sequence
        cells = [chr(rng.randint(0xE01, 0xE2E)) + rng.choice(THAI_MARKS) for _ in range(90)]
        return f"{SERIAL}{''.join(cells)} \u26a0\ufe0f\n"
    return f"{SERIAL}{coloured(rng, 188, 4)}\033[K\033[{(index + 1) % ROWS + 1};1H"


def write_workloads(folder: Path, seed: int) -> None:
    """One pass over "sgr" fills the history and the screen."""
    rng = random.Random(seed)
    for kind in WORKLOADS:
        count = HISTORY + ROWS if kind == "sgr" else 40 * ROWS
        (folder / kind).write_bytes("".join(line(kind, rng, i) for i in range(count)).encode())
