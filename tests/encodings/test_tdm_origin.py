"""A tile at an origin: what the hardware would copy, against slicing the tensor, and against Triton's descriptors."""

import itertools
import json
import os
import random
import subprocess
import sys

import pytest
from oracles import flyviz, kinds, needs_triton

import flyviz as fv

BASE = 0x1_2345_6000


def addresses_copied(copy):
    """By the CDNA5 manual's section 10.11, from the raw fields: each element's address, or None for a zero."""
    fields = {name: raw for group in copy.groups for name, raw in group.fields.items()}
    axes = [range(fields[f"tile_dim{axis}"]) for axis in range(5) if fields.get(f"tile_dim{axis}")]
    if fields["gather_mode"]:
        axes[1] = [fields[f"index{slot}"] for slot in axes[1]]
    for turn in range(fields.get("iterate_count", 0) + 1):
        for outermost_first in itertools.product(*reversed(axes)):
            place = outermost_first[::-1]
            elements = turn * fields.get("global_addr_increment", 0) + place[0]
            elements += sum(step * fields[f"tensor_dim{axis}_stride"] for axis, step in enumerate(place[1:]))
            is_inside = all(step < fields[f"tensor_dim{axis}"] for axis, step in enumerate(place))
            yield fields["global_addr"] + (elements << fields["data_size"]) if is_inside else None


def addresses_wanted(shape, strides, size, axes):
    for place in itertools.product(*axes):
        is_inside = all(step < length for step, length in zip(place, shape, strict=True))
        yield BASE + size * sum(map(int.__mul__, place, strides)) if is_inside else None


def random_tensor(dice, rank):
    shape, strides = [dice.randint(1, 7) for _ in range(rank)], [1]
    for length in reversed(shape[1:]):
        strides.insert(0, strides[0] * length + dice.choice([0, 0, 3]))
    return shape, strides


@pytest.mark.parametrize("rank", [1, 2, 3, 4, 5])
def test_a_tile_anywhere_copies_its_slice(rank):
    dice = random.Random(rank)
    for _ in range(60):
        (shape, strides), size = random_tensor(dice, rank), dice.choice([1, 2, 4, 8])
        tile, origin = [dice.randint(1, 3) for _ in shape], [dice.randint(0, length + 1) for length in shape]
        copy = fv.tdm_descriptor(shape, tile, size, strides=strides, global_addr=BASE, origin=origin)
        axes = [range(start, start + length) for start, length in zip(origin, tile, strict=True)]
        wanted = list(addresses_wanted(shape, strides, size, axes))
        assert list(addresses_copied(copy)) == wanted
        assert ("inside the tensor" in str(copy)) is (None in wanted)
        assert ("past the edge" in copy.svg()) is (None in wanted)


def test_a_gather_counts_its_rows_from_the_origin():
    dice = random.Random(0)
    for _ in range(60):
        shape, strides = random_tensor(dice, 2)
        rows, origin = sorted(dice.choices(range(8), k=3)), (dice.randrange(4), dice.randrange(8))
        copy = fv.tdm_descriptor(shape, (3, 4), 2, strides=strides, global_addr=BASE, origin=origin, gather=rows)
        axes = [origin[0] + row for row in rows], range(origin[1], origin[1] + 4)
        assert list(addresses_copied(copy)) == list(addresses_wanted(shape, strides, 2, axes))
        assert not copy.findings


def test_a_gather_past_the_edge_must_be_sorted():
    def gather(*rows):
        return kinds(fv.tdm_descriptor((100, 64), (3, 64), origin=(90, 0), gather=rows))

    assert (gather(9, 1, 5), gather(1, 5, 10), gather(10, 1, 5)) == ([], [], ["tdm-unsorted-gather"])


def test_iteration_starts_at_the_origin_and_says_when_it_leaves_the_tensor():
    def iterating(copies):
        return fv.tdm_descriptor((100, 70), (2, 8), 2, global_addr=BASE, origin=(90, 64), iterate=(copies, 4 * 70, 16))

    axes = [90, 91, 94, 95, 98, 99], range(64, 72)
    assert list(addresses_copied(iterating(3))) == list(addresses_wanted((100, 70), (70, 1), 2, axes))
    assert (kinds(iterating(3)), kinds(iterating(4))) == ([], ["tdm-iterates-past-edge"])


def test_the_inspector_holds_the_moved_descriptor():
    copy = fv.tdm_descriptor((100, 70), (16, 64), "bf16", global_addr=0x1000, origin=(96, 64))
    page = str(fv.Inspector(copy).get_state())
    assert "Only 4×6 of the tile" in page and "0x4500" in page


def test_the_command_takes_the_same_keywords():
    words = ["encode", "tdm", "shape=100,70", "tile=2,64", "element=bf16", "global_addr=0x1000", "origin=96,64"]
    words += ["--arch", "gfx1250"]
    done = flyviz(*words, "gather=1,3", "padding=8,64,elements", "--json")
    group0, group1, group2, _ = (group["fields"] for group in json.loads(done.stdout)["groups"])
    assert (group0["global_addr"], group1["tensor_dim1"], group1["tensor_dim0"], group2["index1"]) == (0x4500, 4, 6, 3)
    refused = flyviz(*words, "orign=1")
    assert refused.returncode == 2 and "origin" in refused.stderr


@pytest.mark.parametrize(("origin", "words"), [((1,), "2 numbers"), ((-1, 0), "negative"), (3, "list of whole")])
def test_refusals(origin, words):
    with pytest.raises(fv.FlyvizError, match=words):
        fv.tdm_descriptor((100, 70), (16, 64), origin=origin)


GLUON = """
import triton
from triton.backends.compiler import GPUTarget
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon._runtime import GluonASTSource

@gluon.jit
def kernel(unused):
    base = gl.to_tensor({base}).to(gl.pointer_type(gl.float16))
    layout: gl.constexpr = gl.SwizzledSharedLayout(1, 1, 1, [2, 1, 0])
    tensor = gl.amd.cdna5.tdm.make_tensor_descriptor(base, [5, 100, 72], [9000, 80, 1], [2, 16, 64], layout)
    tile = gl.allocate_shared_memory(gl.float16, [2, 16, 64], layout)
{loads}

source = GluonASTSource(kernel, {{"unused": "i32"}}, {{}})
print(triton.compile(source, target=GPUTarget("hip", "gfx1250", 32), options={{"num_warps": 1}}).asm["amdgcn"])
"""


@needs_triton
def test_triton_builds_the_same_words(tmp_path):
    origins = [[0, 0, 0], [2, 32, 0], [4, 96, 64], [0, 112, 8]]
    loads = "\n".join(f"    gl.amd.cdna5.tdm.async_load(tensor, {origin}, tile)" for origin in origins)
    (script := tmp_path / "copies.py").write_text(GLUON.format(base=BASE, loads=loads))
    environment = {**os.environ, "TRITON_CACHE_DIR": str(tmp_path)}
    isa = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment, check=True).stdout
    theirs = {descriptor.line: descriptor.groups for descriptor in fv.explain(isa, "gfx1250").descriptors}
    options = {"strides": (9000, 80, 1), "global_addr": BASE}
    ours = [fv.tdm_descriptor((5, 100, 72), (2, 16, 64), "f16", origin=origin, **options) for origin in origins]
    assert list(theirs.values()) == [copy.groups for copy in ours]
