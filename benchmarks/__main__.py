"""Prints one Markdown table for each part named on the command line, or for all."""

import argparse
import compileall
import importlib
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
compileall.compile_dir(ROOT / "flyviz", quiet=1)  # as pip does on installing, so that cold starts are a user's
sys.path.append(str(ROOT / "tests"))  # for JupyterLab and the generated kernels

PARTS = ("encodings", "lowering", "triton_edits", "hip", "waits", "studies", "interfaces", "browser")

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
parser.add_argument("--also", nargs="+", default=[], type=Path, help="your own FlyDSL (.py) or assembly (.s) files")
options = parser.parse_args()
for part in options.parts or PARTS:
    print(f"\n## {part}\n\n| Work | flyviz | Beside | Ratio |\n|---|---|---|---|")
    for row in importlib.import_module(f"benchmarks.{part}").rows(options.also):
        print(f"| {' | '.join([*row, '', ''][:4])} |", flush=True)
