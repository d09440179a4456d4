"""Branches, jumps and calls that scalar constants settle, judged by running each kernel on every input."""

import itertools
import random
import re
from typing import NamedTuple

import pytest
from oracles import build_object

import flyviz as fv

LOAD, USE, WAIT = "global_load_dword v1, v0, s[0:1]", "v_mov_b32 v9, v1", "s_waitcnt vmcnt(0)"
SGPRS = (4, 5, 6)
COMPARISONS = {"eq": int.__eq__, "lg": int.__ne__, "lt": int.__lt__, "ge": int.__ge__}
ARITHMETIC = {"add_u32": int.__add__, "and_b32": int.__and__, "xor_b32": int.__xor__, "mul_i32": int.__mul__}


class Run(NamedTuple):
    lines: set[int]
    races: set[tuple[int, int]]  # the lines of a load, and of a use of it while it is pending


def random_kernel(dice, known):
    """Forward branches on s4 to s6, of which only `known` are set first."""
    lines = [f"s_mov_b32 s{sgpr}, {dice.randrange(3)}" for sgpr in known]
    open_labels = []
    for step in range(dice.randrange(8, 24)):
        sgpr, vgpr, small = dice.choice(SGPRS), dice.randrange(1, 4), dice.randrange(3)
        if open_labels and dice.random() < 0.4:
            lines.append(f"{open_labels.pop(dice.randrange(len(open_labels)))}:")
        match dice.choice(["load", "load", "use", "use", "wait", "wait", "compute", "branch", "branch"]):
            case "load":
                lines.append(f"global_load_dword v{vgpr}, v0, s[0:1]")
            case "use":
                lines.append(f"v_mov_b32 v9, v{vgpr}")
            case "wait":
                lines.append(f"s_waitcnt vmcnt({dice.randrange(2)})")
            case "compute":
                lines.append(f"s_{dice.choice(list(ARITHMETIC))} s{sgpr}, s{dice.choice(SGPRS)}, {small}")
            case "branch":
                open_labels.append(f"L{step}")
                lines.append(f"s_cmp_{dice.choice(list(COMPARISONS))}_u32 s{sgpr}, {small}")
                lines.append(f"s_cbranch_scc{dice.randrange(2)} L{step}")
    return [*lines, *(f"{label}:" for label in open_labels), "s_endpgm"]


def run_on(lines, inputs):
    sgprs = {f"s{sgpr}": value for sgpr, value in zip(SGPRS, inputs, strict=True)}
    run, pending, scc, line = Run(set(), set()), [], False, 1
    while line <= len(lines):
        run.lines.add(line)
        mnemonic, *operands = lines[line - 1].replace(",", "").split()
        if mnemonic == "global_load_dword":
            pending.append((operands[0], line))
        elif mnemonic == "v_mov_b32":
            run.races.update((load, line) for vgpr, load in pending if vgpr == operands[1])
        elif mnemonic == "s_waitcnt":
            pending = pending[-1:] if operands[0] == "vmcnt(1)" else []
        elif mnemonic == "s_mov_b32":
            sgprs[operands[0]] = int(operands[1])
        elif mnemonic[2:] in ARITHMETIC:
            sgprs[operands[0]] = ARITHMETIC[mnemonic[2:]](sgprs[operands[1]], int(operands[2]))
        elif mnemonic.startswith("s_cmp_"):
            scc = COMPARISONS[mnemonic[6:8]](sgprs[operands[0]], int(operands[1]))
        elif mnemonic == f"s_cbranch_scc{int(scc)}":
            line = lines.index(f"{operands[0]}:")
        line += 1
    return run


def errors_in(lines, arch="gfx942"):
    report = fv.explain("\n".join(lines), arch)
    assert report.complete, report.findings
    return [finding for finding in report.findings if finding.severity == "error"]


def test_with_every_branch_settled_the_errors_are_those_of_the_one_run():
    racy = 0
    for seed in range(400):
        lines = random_kernel(random.Random(seed), SGPRS)
        races = run_on(lines, (0, 0, 0)).races
        first_uses = {min(use for other, use in races if other == load) for load, _ in races}
        errors = errors_in(lines)
        assert {error.line for error in errors} == first_uses, seed
        assert all(error.certain for error in errors), seed
        racy += bool(races)
    assert 100 < racy < 300


def test_no_race_is_missed_and_a_certain_error_needs_no_lucky_input():
    certain = possible = 0
    for seed in range(400):
        lines = random_kernel(random.Random(seed), SGPRS[:1])
        runs = [run_on(lines, inputs) for inputs in itertools.product(range(4), repeat=3)]
        errors = errors_in(lines)
        for load, use in set().union(*(run.races for run in runs)):
            assert any(load < error.line <= use for error in errors), seed
        for error in filter(lambda error: error.certain, errors):
            race = int(re.search(r"on line (\d+) may be", error.message)[1]), error.line
            assert any(all(race in run.races for run in runs if line in run.lines) for line in race), seed
        certain += sum(error.certain for error in errors)
        possible += sum(not error.certain for error in errors)
    assert certain > 50 and possible > 20


def test_an_error_that_needs_two_branches_to_disagree_says_so():
    guarded = ["s_cbranch_vccz a", LOAD, "a:", "s_cbranch_vccz b", WAIT, "b:", USE, "s_endpgm"]
    (error,) = errors_in(guarded)
    assert not error.certain and "may not exist" in error.message
    assert "1 on paths that may not exist" in str(fv.explain("\n".join(guarded), "gfx942"))


@pytest.mark.parametrize(("second", "racy"), [("scc1", []), ("scc0", [7])])
def test_each_side_of_a_branch_knows_its_condition(second, racy):
    lines = [LOAD, "s_cbranch_scc1 far", "s_endpgm", "far:", f"s_cbranch_{second} end", "s_nop 0", USE, "end:"]
    assert [error.line for error in errors_in([*lines, "s_endpgm"])] == racy


def test_a_page_puts_a_certain_error_before_a_possible_one():
    maybe = ["s_cbranch_vccz a", LOAD, "a:", "s_cbranch_vccz b", WAIT, "b:", USE, WAIT]
    page = fv.explain("\n".join([*maybe, LOAD, USE]), "gfx942")._repr_html_()
    assert page.index("line 10 <code>") < page.index("line 7 <code>")


def test_a_counted_loop_is_not_taken_for_one_trip():
    loop = ["s_mov_b32 s4, 0", "top:", USE, LOAD, "s_add_u32 s4, s4, 1", "s_cmp_lt_u32 s4, 2", "s_cbranch_scc1 top"]
    assert [error.line for error in errors_in([*loop, "s_endpgm"])] == [3]


def address_of(label, tag):
    """Into s[4:5], as LLVM writes it for a far branch."""
    return [
        "s_getpc_b64 s[4:5]",
        f".Lpost{tag}:",
        f"s_add_u32 s4, s4, ({label}-.Lpost{tag})&4294967295",
        f"s_addc_u32 s5, s5, ({label}-.Lpost{tag})>>32",
    ]


def calling(body, twice=False):
    call = [*address_of("callee", 0), "s_swappc_b64 s[30:31], s[4:5]"]
    first = ["s_waitcnt 0", *address_of("callee", 1), "s_swappc_b64 s[30:31], s[4:5]"] if twice else []
    return [*first, LOAD, *call, USE, "s_endpgm", "callee:", *body, "s_setpc_b64 s[30:31]"]


FAR = [LOAD, *address_of("far", 0), "s_setpc_b64 s[4:5]", WAIT, "s_endpgm", "far:"]


@pytest.mark.parametrize(
    ("lines", "racy"),
    [
        ([*FAR, USE, "s_endpgm"], [USE]),
        ([*FAR, WAIT, USE, "s_endpgm"], []),
        (calling([WAIT]), []),
        (calling([WAIT], twice=True), []),
        (calling(["s_nop 0"]), [USE]),
        (calling(["v_add_f32 v2, v1, v1"]), [USE]),
        (calling(["v_add_f32 v2, v1, v1", WAIT]), ["v_add_f32 v2, v1, v1"]),
        ([LOAD, "s_call_b64 s[30:31], f", "s_endpgm", "f:", USE, "s_setpc_b64 s[30:31]"], [USE]),
        ([LOAD, "s_call_b64 s[30:31], f", USE, "s_endpgm", "f:", WAIT, "s_setpc_b64 s[30:31]"], []),
        ([LOAD, "s_call_b64 s[30:31], f", USE, "s_endpgm", "f:", "s_setpc_b64 s[30:31]"], [USE]),
    ],
)
def test_constant_jumps_calls_and_returns_are_followed_in_text_and_in_the_object(lines, racy, tmp_path):
    assert [lines[error.line - 1] for error in errors_in(lines)] == racy
    report = fv.explain(build_object("gfx942", "\n".join(["k:", *lines]), tmp_path / "k.o"))
    said = [report.code_at(finding.line) for finding in report.findings if finding.severity == "error"]
    assert report.complete and [text.replace("_e32", "") for text in said] == racy


@pytest.mark.parametrize(
    "lines",
    [
        ["s_load_dwordx2 s[4:5], s[0:1], 0", "s_waitcnt lgkmcnt(0)", "s_setpc_b64 s[4:5]"],
        [*address_of("far", 0), "s_add_u32 s4, s4, s9", "s_setpc_b64 s[4:5]", "far:", "s_endpgm"],
        [*address_of("far", 0), "v_readfirstlane_b32 s4, v0", "s_setpc_b64 s[4:5]", "far:", "s_endpgm"],
        ["f:", "s_call_b64 s[30:31], f", "s_endpgm"],
    ],
    ids=["loaded", "moved by an unknown amount", "overwritten from a lane", "recursive"],
)
def test_a_target_that_is_not_constant_is_never_guessed(lines):
    assert not fv.explain("\n".join(lines), "gfx942").complete


@pytest.mark.parametrize("labels", ["shown:\nexit:", ".globl exit\nexit:"], ids=["two at one address", "relocated"])
def test_a_branch_in_an_object_goes_where_its_encoding_or_its_relocation_says(labels, tmp_path):
    text = f"k:\n{LOAD}\ns_cbranch_scc1 exit\n{WAIT}\n{labels}\n{USE}\ns_endpgm"
    report = fv.explain(build_object("gfx942", text, tmp_path / "k.o"))
    assert [finding.kind for finding in report.findings] == ["read-while-pending"]
