"""The record of each generation, and what a generation that has nothing but its record does."""

import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

import flyviz as fv
from flyviz.encodings.counters import waits_on
from flyviz.generations import HARDWARE, Generation
from flyviz.isa.opcodes import opcodes_of
from flyviz.targets import GENERATIONS


@pytest.mark.parametrize("generation", Generation)
def test_a_generation_has_its_record_its_opcodes_and_a_wait_for_each_counter(generation):
    gpu = GENERATIONS[generation]
    assert gpu.generation is generation
    assert "s_endpgm" in opcodes_of(generation)
    assert set(waits_on(gpu)) >= set(HARDWARE[generation].counters.values())


# Each edit is a file, a text in it, and what to put after that. They follow the recipe in docs/architecture.md.
RECORD = [
    ("generations.py", "    GFX13 = auto()\n", "    NEW = auto()\n"),
    (
        "generations.py",
        "HARDWARE = {\n",
        "    Generation.NEW: Hardware('gfx1990', 32, {**_SPLIT, **_ASYNC}, opcodes_of=GFX125),\n",
    ),
    ("targets.py", "_ROWS = (\n", "    Target('gfx1990', Generation.NEW, 0x7F),\n"),
]
IN_GFX12 = ("generations.py", "\nGFX12 = RDNA4", " | Generation.NEW")
POLICY_ROW = ("encodings/cache.py", "_AUX = {\n", "    Generation.NEW: 'th=2:0 scope=4:3 swizzled=6',\n")
BUFFER_ROW = ("encodings/buffer.py", "        RDNA4", " | type(RDNA4).NEW")

PRELUDE = """
import pytest
import flyviz as fv
NEW = "gfx1990"
LOAD, WAIT, USE = "global_load_b32 v1, v0, s[0:1]\\n", "s_wait_loadcnt 0\\n", "v_mov_b32 v2, v1\\ns_endpgm"
def unknown():
    return pytest.raises(fv.FlyvizError, match=f"{NEW}.* unknown")
"""

NOTHING_CRASHES = """
from contextlib import suppress
from flyviz.encodings.families import ENCODINGS
from flyviz.encodings.examples import example
for name, encoding in ENCODINGS.items():
    str(fv.decode(name, 1))
    old = encoding.typical()
    for here, there in ((old, fv.target(NEW)), (fv.target(NEW), old)):
        with suppress(fv.FlyvizError):
            fv.port(example(name, here), there).code()
with suppress(fv.FlyvizError):
    fv.explain(".long 0xbfc00000\\ns_endpgm", NEW)
fv.Inspector(arch=NEW)
"""


@pytest.fixture
def run_with(tmp_path):
    """Runs a script on an edited copy of the package, since the tables are built as it is imported."""

    def run(edits, script):
        package = shutil.copytree(Path(fv.__file__).parent, tmp_path / "flyviz")
        for name, anchor, addition in edits:
            source = (package / name).read_text()
            assert source.count(anchor) == 1, anchor
            (package / name).write_text(source.replace(anchor, anchor + addition))
        command = [sys.executable, "-c", PRELUDE + dedent(script) + NOTHING_CRASHES]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return run


def test_with_only_its_record_a_generation_is_unknown_and_nothing_is_guessed(run_with):
    script = """
    from flyviz.encodings.families import ENCODINGS
    known = fv.layouts(NEW)
    assert set(known) == {"elf_e_flags", "sched_barrier", "sched_group_barrier", "iglp_opt", "aql_header"}
    for name in ENCODINGS.keys() - known:
        with unknown():
            fv.decode(name, 0, NEW)
    with unknown():
        fv.port(fv.encode("s_waitcnt", "gfx942", vmcnt=0), NEW)
    with unknown():
        fv.explain(LOAD + WAIT + USE, NEW)
    assert [finding.kind for finding in fv.scan(WAIT, NEW).findings] == ["unknown-layout"]
    """
    run_with(RECORD, script)


def test_in_the_set_that_it_shares_encodings_with_it_is_explained(run_with):
    script = """
    report = fv.explain(LOAD + WAIT + USE, NEW)
    assert report.complete and "every wait state" in report.findings[0].message
    assert [finding.kind for finding in fv.explain(LOAD + USE, NEW).findings] == ["not-checked", "read-while-pending"]
    with unknown():
        fv.decode("s_wait_tensorcnt", 0, NEW)  # its record has the counter, and no row has the wait
    with pytest.raises(fv.FlyvizError, match="drop the wait"):
        fv.decode("s_wait_samplecnt", 0, NEW)  # its record has no such counter
    """
    run_with([*RECORD, IN_GFX12], script)


def test_a_layout_needs_no_row_in_another_table(run_with):
    script = """
    assert fv.port(fv.scan("nt sc1", "gfx942")[0], NEW).code() == "th:TH_LOAD_NT scope:SCOPE_DEV"
    descriptor = fv.encode("buffer_rsrc", NEW, num_records=64)
    assert fv.in_bounds(descriptor, 0).inside is None
    with unknown():
        fv.buffer_descriptor(NEW, 0, 64)
    with unknown():
        fv.port(descriptor, "gfx942")
    """
    run_with([*RECORD, POLICY_ROW, BUFFER_ROW], script)
