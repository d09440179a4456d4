"""The analysis against the compiler's own waits, and against a simulator that follows one path at a time."""

import random
import re

import pytest
from oracles import SEVEN, kinds, needs_flydsl
from random_kernels import module

import flyviz as fv
from flyviz.encodings.porting import wait_values
from flyviz.syntax.spelling import spell

KERNELS = 45
WAIT = re.compile(r"\ts_wait(cnt|cnt_vscnt|_(load|store|ds|km)cnt\w*) ")
pytestmark = needs_flydsl


@pytest.fixture(scope="module", params=SEVEN)
def compiled(request):
    isa = fv.lower(module(request.param, KERNELS), request.param, timeout=120).isa
    return request.param, isa, [text.split("\n") for text in re.findall(r"(?ms)^k\d+:.*?(?=^\.Lfunc_end)", isa)]


def registers(text):
    spans = re.findall(r"\b([vs])(?:(\d+)|\[(\d+):(\d+)\])", text)
    return {(bank, n) for bank, one, low, high in spans for n in range(int(one or low), int(one or high) + 1)}


def limits(line):
    name, _, operand = line.strip().partition(" ")
    if name == "s_waitcnt":
        return {counter: int(count) for counter, count in re.findall(r"(\w+)cnt\((\d+)\)", operand)}
    bits = int(operand.split()[-1], 0)
    return dict(zip(re.findall(r"(load|store|ds|km|vs)cnt", name)[::-1], (bits & 63, bits >> 8), strict=False))


def reads_too_early(lines, arch):
    """Whether a random walk, on which nothing finishes until a wait forces it, reads a register in flight."""
    split = arch in ("gfx1201", "gfx1250")
    load, lds, scalar = ("load", "ds", "km") if split else ("vm", "lgkm", "lgkm")
    store = "store" if split else "vm" if arch.startswith("gfx9") else "vs"
    labels, chance = {line[:-1]: n for n, line in enumerate(lines) if line.endswith(":")}, random.Random(0)
    for _ in range(6):
        queues, at = {}, 0
        for _ in range(400):
            name, _, operands = lines[at].strip().partition(" ")
            first, _, rest = operands.partition(",")
            if name == "s_endpgm":
                break
            if WAIT.match(lines[at]):
                for counter, count in limits(lines[at]).items():
                    queues[counter] = queues.get(counter, [])[-count:] if count else []
            in_flight = set().union(*(each for queue in queues.values() for each in queue))
            returns = re.search(r"load|read|_rtn", name) or ("atomic" in name and re.search(r"glc|sc0|RETURN", rest))
            if in_flight & registers(operands if not returns else rest.split("::")[0]) and "s_wait" not in name:
                return True
            family = name.partition("_")[0]
            counters = {
                "global": [load if returns else store],
                "flat": [load if returns else store, lds],
                "ds": [lds],
            }.get(family, [scalar] * name.startswith("s_load"))
            for counter in counters if "prefetch" not in name else ():
                queues[counter] = [*queues.get(counter, []), registers(first) if returns else set()][
                    -15 if counter == "lgkm" else -31 :
                ]
            at = labels[operands] if name == "s_branch" or ("s_cbranch" in name and chance.random() < 0.5) else at + 1
    return False


def test_the_compilers_waits_raise_no_error(compiled):
    arch, isa, kernels = compiled
    report = fv.explain(isa)
    assert report.complete and len(report.kernels) == KERNELS and len(report.loops) > 10
    assert not kinds(report, "error", "warning")
    assert not any(reads_too_early(lines, arch) for lines in kernels)


def test_taking_out_a_wait_that_guards_a_register_is_caught(compiled):
    arch, _, kernels = compiled
    guarding = 0
    for lines in kernels:
        for at in (n for n, line in enumerate(lines) if WAIT.match(line)):
            without = lines[:at] + lines[at + 1 :]
            if reads_too_early(without, arch):
                guarding += 1
                assert kinds(fv.explain("\n".join(without), arch), "error"), lines[at]
    assert guarding > 200


@pytest.mark.parametrize("drained", [False, True], ids=["as compiled", "with every count set to 0"])
def test_applying_every_loosest_at_once_is_safe(compiled, drained):
    arch, _, kernels = compiled
    gpu, loosened = fv.target(arch), 0
    for lines in kernels:
        if drained:
            lines = [re.sub(r"(?<=\()\d+|0x\w+", "0", line) if WAIT.match(line) else line for line in lines]
        lines = list(lines)
        report = fv.explain("\n".join(lines), arch)
        for wait in reversed(report.waits):
            loosened += wait.loosest != wait.limits
            needed = {name: count for name, count in wait.loosest.items() if count < report.capacities[name]}
            lines[wait.line - 1 : wait.line] = [f"\t{spell(value)}" for value in wait_values(gpu, needed)]
        assert not kinds(fv.explain("\n".join(lines), arch), "error") and not reads_too_early(lines, arch)
    assert loosened or not drained
