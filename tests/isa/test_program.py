"""Kernels, blocks and loops against what the compiler says of them in its comments."""

import re

import pytest
from oracles import build_object, run
from random_kernels import module

from flyviz.isa.program import build_program
from flyviz.isa.readers.source import read_listing

KERNELS = 12
CALLEE = "define i32 @twice(i32 %x) {\n%y = add i32 %x, %x\nret i32 %y\n}"


@pytest.fixture(scope="module", params=["gfx942", "gfx1201"])
def compiled(request):
    """The target, its assembly, and the machine IR that the assembly was printed from."""
    options = "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={request.param}", "-print-after=stack-frame-layout"
    done = run("llc-22", *options, text=f"{module(1, KERNELS)}\n{CALLEE}")
    assert not done.returncode, done.stderr[:500]
    return request.param, done.stdout, done.stderr


def places_of_blocks(isa):
    """By the numbers of the function and of the block."""
    places, function, place = {}, -1, 0
    for line in isa.split("\n"):
        if start := re.match(r"(?:; %bb\.|\.LBB\d+_)(\d+):", line):
            function += start[1] == "0"
            places[function, start[1]] = place
        place += bool(re.match(r"\t[a-z]", line))
    return places


def test_kernels_are_the_functions_of_the_module(compiled, tmp_path):
    arch, isa, _ = compiled
    for source in (isa, build_object(arch, isa, tmp_path / "kernels.o")):
        kernels = build_program(read_listing(source, None)).kernels
        expected = [*((f"k{number}", False) for number in range(KERNELS)), ("twice", True)]
        assert [(kernel.name, kernel.is_callee) for kernel in kernels] == expected


def test_blocks_lead_where_those_of_the_machine_ir_do(compiled):
    _, isa, machine_ir = compiled
    places, program = places_of_blocks(isa), build_program(read_listing(isa, None))
    starts, compared = set(places.values()), 0

    def successors(place):
        """Up to where the compiler's next blocks start: one of its blocks may end in two branches."""
        block = program.block_at(place)
        if inner := [start for start in starts if place < start < block.stop]:
            return {min(inner)}
        return set().union(*({start} if start in starts else successors(start) for start in block.successors))

    for function, text in enumerate(machine_ir.split("# Machine code for function")[1:]):
        for number, body in re.findall(r"^bb\.(\d+)(.*?)(?=^bb\.|\Z)", text, re.M | re.S):
            if list(places.values()).count(places[function, number]) == 1:  # neither it nor its neighbour is empty
                named = re.findall(r"%bb\.(\d+)", "".join(re.findall(r"successors:.*", body)))
                assert successors(places[function, number]) == {places[function, name] for name in named}
                compared += 1
    assert compared > 50


def test_loops_hold_the_headers_that_the_compiler_marks(compiled):
    _, isa, _ = compiled
    places = places_of_blocks(isa)
    marked = re.findall(r"^\.LBB(\d+)_(\d+):(?:.*\n +;)*?.*Loop Header", isa, re.M)
    headers = {places[int(function), number] for function, number in marked}
    loops = build_program(read_listing(isa, None)).loops
    assert len(headers) > 3
    assert all(any(loop.first <= header <= loop.last for loop in loops) for header in headers)
    assert all(any(loop.first <= header <= loop.last for header in headers) for loop in loops)
