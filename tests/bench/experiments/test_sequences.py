"""A pasted sequence is timed as it was meant, or refused with the cause; and a default sweep can be typed back."""

import csv
import io
import json

import pytest
from oracles import SEVEN, flyviz

import flyviz as fv
from flyviz.bench.experiments import sequences
from flyviz.bench.experiments.studies import EXPERIMENTS, points
from flyviz.bench.experiments.sweeps import SweepError, sweep_from, sweep_text

GPU = fv.target("gfx942")
LOAD, WAIT = "global_load_dword v80, v10, s[20:21]", "s_waitcnt vmcnt(0)"


def timed(code, arch="gfx942"):
    """The lines between the kernel's two timers."""
    region = fv.kernel("custom", arch, code=code).partition("; timed {\n")[2].partition("\t; }")[0]
    return [line.strip() for line in region.splitlines()]


@pytest.mark.parametrize(
    "code",
    [
        f"{LOAD} ; the load\n{WAIT} // its wait\n",
        f"; a hit\r\n\t{LOAD} # one\r\n\t{WAIT}\r\n",
        f"{LOAD} ; one\r{WAIT}",
        f"{LOAD} ; one\u2028{WAIT}",
        f"/* s_nop 1\ns_nop 2 */ {LOAD}\n; s_nop 3\n{WAIT} ; s_waitcnt drains it, unlike s_nop",
        f"{LOAD} ; then s_waitcnt vmcnt(0) drains it\n{WAIT}",
        f"```asm\n{LOAD}\n{WAIT}\n```",
        f"\t{LOAD} // 000000001000: DC508000 5014000A\n\t{WAIT} // 000000001008: BF8C0F70",
        f"{LOAD} | {WAIT}",
        f"{LOAD}|{WAIT}",
        f"; a hit | {LOAD} |  | ; s_nop 3 | {WAIT}",
        f"; both\n{LOAD} | {WAIT}",
        f"{LOAD} ; the load | {WAIT} ; its wait",
        rf"{LOAD} ; the load\n\t{WAIT}",
        json.dumps(f"{LOAD} // the load\r\n{WAIT}"),
        f'"{LOAD} ; the ""load""\n{WAIT}"',
    ],
)
def test_a_load_and_its_wait_however_they_are_pasted(code):
    assert timed(code) == timed(sweep_from("code", code)) == [LOAD, WAIT]


@pytest.mark.parametrize(
    ("arch", "lines"),
    [
        ("gfx942", ["v_add_f32 v80, |v81|, -|v82|", "v_mul_f32 v83, | v80 |, |v81|", "s_mov_b32 s60, 1 | 2"]),
        ("gfx1100", ["s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_2)", "s_nop 0"]),
    ],
)
def test_a_bar_inside_an_instruction_stays_there(arch, lines):
    assert timed(sweep_from("code", " | ".join(lines)), arch) == timed("\n".join(lines), arch) == lines


@pytest.mark.parametrize(
    ("code", "words", "line"),
    [
        (f"{LOAD}; {WAIT}", r"`s_waitcnt vmcnt\(0\)` in its comment", 1),
        (f"s_nop 0\n{LOAD} // the load; {WAIT}", "in its comment", 2),
        (f"{LOAD} ; the load {WAIT} ; its wait", "in its comment", 1),
        (f"{LOAD} ; the load | {WAIT}\ns_nop 0", "in its comment", 1),
        (f"; a hit | {LOAD} | {WAIT}\ns_nop 0", "in its comment", 1),
        ("s_nop 0; v_ad_f32 v80, v81, v82", "in its comment", 1),
        ("s_nop 0; v_nop", "in its comment", 1),
        (f"{WAIT} ; next {LOAD} offset:4 sc1", "in its comment", 1),
        (f"```{LOAD}\n{WAIT}\n```", "after a prompt or a fence", 1),
        (f"; a hit {LOAD} {WAIT}", "no instruction", None),
        (f"{LOAD} /* one\n{WAIT}", "never closed", None),
        (f"{LOAD} {WAIT}", "`s_waitcnt` is neither", 1),
        (f"{LOAD} | s_waitcn vmcnt(0)", "did you mean `s_waitcnt`", 2),
        ("\nv_mov_b32 v80, v8l", "`v8l` is neither", 2),
    ],
)
def test_what_could_mean_two_things_is_refused(code, words, line):
    with pytest.raises(SweepError, match=words) as refusal:
        timed(code)
    assert (refusal.value.parameter, refusal.value.line) == ("code", line)


def test_the_command_and_its_csv_give_the_same_code_back():
    study = fv.measure("custom", "model:MI300X", code=f"\t{LOAD} ; the load\n\t{WAIT}")
    (row,) = csv.DictReader(io.StringIO(study.to_csv()))
    result = flyviz("measure", "custom", "--device", "model:MI300X", "--set", f"code={row['code']}", "--json")
    assert json.loads(result.stdout)["kernels"] == study.kernels and study.rows[0]["median"] > 100


@pytest.mark.parametrize(
    ("lines", "pending"),
    [
        ([LOAD], "line 1,"),
        ([LOAD, "s_waitcnt lgkmcnt(0)"], "line 1,"),
        ([WAIT, "", LOAD, LOAD, LOAD, "s_waitcnt vmcnt(2)"], "lines 4 and 5,"),
        (["ds_read_b32 v81, v1", LOAD, WAIT], "line 1,"),
        ([LOAD, WAIT], None),
        (["v_mov_b32 v80, 0"], None),
    ],
)
def test_a_load_that_is_never_waited_for_is_named(lines, pending):
    finding = sequences.never_waited_for("\n".join(lines), GPU)
    assert pending in finding.message if pending else finding is None


@pytest.mark.parametrize("arch", SEVEN)
def test_every_default_can_be_typed_back(arch):
    gpu = fv.target(arch)
    for experiment in EXPERIMENTS.values():
        for name, values in experiment.sweeps(gpu).items():
            assert sweep_from(name, sweep_text(name, values)) == list(values)
    assert sequences.never_waited_for(sequences.example(gpu), gpu) is None


@pytest.mark.parametrize(
    ("study", "parameter", "text"),
    [
        ("wait_depth", "count", "0, 8..2"),
        ("wait_depth", "loads", "99"),
        ("hiding", "bytes", "1.5M"),
        ("lds_conflicts", "width", "2"),
        ("counters", "operation", "lod"),
        ("cache_policy", "policy", "glc"),
    ],
)
def test_a_refusal_names_its_parameter(study, parameter, text):
    with pytest.raises(SweepError) as refusal:
        points(study, GPU, {parameter: sweep_from(parameter, text)})
    assert refusal.value.parameter == parameter


def test_a_run_says_which_of_its_sequences_never_waits():
    study = fv.measure("custom", "model:MI300X", code=[f"{LOAD}\n{WAIT}", LOAD])
    (caution,) = study.cautions
    assert caution.startswith("Sequence 2: ") and "never waits for line 1" in caution
