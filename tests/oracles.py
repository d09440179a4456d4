"""Outside programs that tests take their expectations from."""

import cProfile
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec

import pytest

SEVEN = ("gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250")
NINE = ("gfx900", "gfx1010", *SEVEN)
needs_flydsl = pytest.mark.skipif(not find_spec("flydsl"), reason="flydsl is not installed")
needs_triton = pytest.mark.skipif(not find_spec("triton"), reason="triton is not installed")


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def run(name, *arguments, text=""):
    """Errors go through a file: LLVM writes them a few bytes at a time, which is slow on a pipe."""
    command = [program(name), *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as errors:
        done = subprocess.run(command, input=text, stdout=subprocess.PIPE, stderr=errors, text=True)
        errors.seek(0)
        done.stderr = errors.read()
    return done


def llvm_mc(arch, *options, text):
    return run("llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={arch}", *options, text=text)


def encodings(arch, lines):
    """Each line's bytes, or None where llvm-mc refuses the line."""
    done = llvm_mc(arch, "-show-encoding", text="\n".join(lines))
    refused = {int(line) for line in re.findall(r":(\d+):\d+: error", done.stderr)}
    if refused:  # llvm-mc prints an encoding for some lines that it refuses
        done = llvm_mc(arch, "-show-encoding", text="\n".join(x for n, x in enumerate(lines, 1) if n not in refused))
    words = (bytes.fromhex(re.sub("0x|,", "", found)) for found in re.findall(r"encoding: \[(.*)\]", done.stdout))
    return [None if n in refused else next(words) for n in range(1, len(lines) + 1)]


def assemble(arch, lines):
    """Each line's bytes as a number, or None where llvm-mc refuses the line."""
    return [None if data is None else int.from_bytes(data, "little") for data in encodings(arch, lines)]


def build_object(arch, text, path):
    done = llvm_mc(arch, "-filetype=obj", "-o", path, text=text)
    assert not done.returncode, done.stderr
    return path


def instructions(isa):
    return [line.strip() for line in isa.split("\n") if re.match(r"\t+[a-z]", line)]


def flyviz(*arguments, text=None, **options):
    command = [sys.executable, "-m", "flyviz", *map(str, arguments)]
    return subprocess.run(command, input=text, capture_output=True, encoding="utf-8", **options)


def kinds(result, *severities):
    return [each.kind for each in result.findings if not severities or each.severity in severities]


def calls_made(job):
    """Its work, counted in a way that a busy machine does not change."""
    with cProfile.Profile() as profile:
        job()
    return sum(entry.callcount for entry in profile.getstats())
