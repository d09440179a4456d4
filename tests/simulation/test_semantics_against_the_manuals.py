"""Each instruction that has semantics, from its text, against the pseudocode of AMD's ISA manuals."""

import itertools
import math
import random
import re
from functools import cache
from typing import NamedTuple

import pytest
from integer_kernels import JUDGED_BY_LLVM
from lane_values import Machine, cases, edges_of, random_value
from oracles import encodings
from pseudocode import MANUALS, as_float, evaluate, manual, needs_manuals

from flyviz.isa import scalar
from flyviz.isa.opcodes import opcodes_of
from flyviz.simulation.semantics import across_lanes, moves, vector_operations
from flyviz.targets import target

pytestmark = [needs_manuals, pytest.mark.filterwarnings("error")]

CASES = 192
SCALAR = [*scalar.OPERATIONS, *scalar.SAVE_EXEC]
BY_LANE = [*vector_operations.OPERATIONS]
WHOLE_WAVE = {
    "v_readlane_b32": ["s0, v2, s4"],
    "v_readfirstlane_b32": ["s0, v2"],
    "v_writelane_b32": ["v0, s2, 37", "v0, 5, s4"],
    "ds_bpermute_b32": ["v0, v4, v2", "v0, v4, v2 offset:20"],
}
ROW_SWAPS = ("v_permlane16_swap_b32", "v_permlane32_swap_b32")
ALIASES = {
    "s_andn1_saveexec_b32": "s_and_not0_saveexec_b32",
    "s_andn2_saveexec_b32": "s_and_not1_saveexec_b32",
    "s_orn1_saveexec_b32": "s_or_not0_saveexec_b32",
    "s_orn2_saveexec_b32": "s_or_not1_saveexec_b32",
}
# The opcode table lacks these, so they are run only by the folding in isa/test_scalar.py.
NOT_PARSED = {"s_add_u64": "s_add_nc_u64", "s_sub_u64": "s_sub_nc_u64"}
ALIASES |= NOT_PARSED
TRUTH_TABLE = re.compile(r"TTBL = \{.*?\};")
SHORT_CONSTANTS, FLOAT_CONSTANTS, TRUTH_TABLES = (1, 0x7FFF, 0x8000, 0xFFFF), (0xCF80_0000,), (0x6C, 0x93, 0xCA, 0xF0)
_HAS_A_SHORT_CONSTANT = re.compile(r"s_[a-z]+k_")


class Form(NamedTuple):
    """A line of assembly, with the pseudocode's name for each of its operands."""

    arch: str
    mnemonic: str
    text: str
    code: str
    registers: dict[str, str]
    constants: dict[str, int]

    def kind_of(self, name):
        return kind_in(self.code, name)


def kind_in(code, name):
    """The type that the pseudocode assigns to an operand, or else the widest that it reads."""
    typed = rf"\b{name}\.([biuf](?:16|32|64))\b"
    kinds = re.findall(f"{typed} = ", code) or re.findall(rf"{typed}(?!\[laneId)", code)
    return max(kinds, key=lambda kind: kind[1:], default="u32")


def register(bank, first, bits):
    return f"{bank}[{first}:{first + 1}]" if bits == 64 else f"{bank}{first}"


def registers_of(arch, mnemonic, code):
    """In the order of the operands."""
    size, registers = target(arch).wave_size, {}
    bank = "s" if mnemonic.startswith(("s_", "v_s_")) else "v"
    if "D0.u64[laneId]" in code:
        registers["D0"] = register("s", 0, size)
    elif re.search(r"\bD0?\b", code):
        registers["D0"] = register(bank, 0, int(kind_in(code, "D0")[1:]))
    if "VCC.u64[laneId] =" in code or "D1" in code:
        registers["carry"] = register("s", 10, size)
    for place in range(3):
        if f"S{place}" in code:
            registers[f"S{place}"] = register(bank, 2 + 2 * place, int(kind_in(code, f"S{place}")[1:]))
    if re.search(r"VCC.u64\[laneId\](?! =)", code):
        registers["VCC"] = register("s", 12, size)
    return registers


def forms_of(arch, mnemonic):
    code = manual(arch)[ALIASES.get(mnemonic, mnemonic).replace("v_dual_", "v_")]
    registers = registers_of(arch, mnemonic, code)

    def form(operands, constants, modifiers="", code=code):
        text = f"{mnemonic} {', '.join(operands)}{modifiers}"
        return Form(arch, mnemonic, text, code, registers, constants)

    if _HAS_A_SHORT_CONSTANT.match(mnemonic) and "f32" not in mnemonic:
        name = "SIMM16" if "SIMM16" in code else registers.popitem()[0]
        return [form([*registers.values(), hex(value)], {name: value}) for value in SHORT_CONSTANTS]
    operands = list(registers.values())
    if "SIMM32" in code:
        place = 2 if "mk_" in mnemonic else 3
        return [
            form([*operands[:place], hex(value), *operands[place:]], {"SIMM32": value}) for value in FLOAT_CONSTANTS
        ]
    if "TTBL" in code:
        code = TRUTH_TABLE.sub("", code).replace("D.b", "D0.b")
        return [form(operands, {"TTBL": table}, f" bitop3:{table}", code) for table in TRUTH_TABLES]
    if mnemonic == "v_pk_mov_b32":
        registers |= {"D0": "v[0:1]", "S0": "v[2:3]", "S1": "v[4:5]"}
        code = code.replace(".u32[", ".u64[")
        return [form(registers.values(), {"OPSEL": n}, f" op_sel:[{n & 1},{n >> 1}]", code) for n in range(4)]
    return [form(operands, {})]


def with_halves(form):
    """RDNA3's assembler names the halves of registers, where later ones take the whole."""
    names = [name for name in form.registers if form.kind_of(name).endswith("16") and form.registers[name][0] == "v"]
    text = form.text
    for name in names:
        text = re.sub(rf"\b{form.registers[name]}\b", r"\g<0>.l", text)
    return form._replace(text=text)


def as_dual(form):
    """Beside a move, on either side of it."""
    text = form.text.replace(", s12", "") if form.arch != "gfx1250" else form.text
    registers = form.registers | ({"VCC": "vcc_lo"} if text != form.text else {})
    move = "v_dual_mov_b32 v21, v25"
    return [form._replace(text=pair, registers=registers) for pair in (f"{text} :: {move}", f"{move} :: {text}")]


@cache
def forms_on(arch):
    """Those that the manual describes and that llvm-mc assembles."""
    table, forms = opcodes_of(target(arch).generation), []
    single = [*SCALAR, *BY_LANE, *moves.STEPS, "v_mbcnt_lo_u32_b32", "v_mbcnt_hi_u32_b32"]
    for mnemonic in single:
        if ALIASES.get(mnemonic, mnemonic) not in manual(arch):
            continue
        if mnemonic in table and arch != "gfx1250":  # which is judged by gfx1201's manual
            plain = forms_of(arch, mnemonic)
            forms += map(with_halves, plain) if arch == "gfx1100" else plain
        if (dual := mnemonic.replace("v_", "v_dual_", 1)) in table and dual != mnemonic:
            forms += [pair for form in forms_of(arch, dual) for pair in as_dual(form)]
    return [form for form, code in zip(forms, encodings(arch, [form.text for form in forms]), strict=True) if code]


def given_values(form, rng):
    """By the pseudocode's names: a value for each case."""
    names = sorted(name for name in form.registers if name[0] == "S") + ["D0"] * ("D0" in form.registers)
    return dict(zip(names, zip(*cases(rng, list(map(form.kind_of, names)), CASES), strict=True), strict=True))


def comparable(values, kind):
    """Any NaN will do for another."""
    if kind[0] != "f":
        return list(values)
    return ["nan" if value is not None and math.isnan(as_float(value, int(kind[1:]))) else value for value in values]


def check_scalar(form, rng):
    given = given_values(form, rng)
    given |= {"SCC": [rng.getrandbits(1) for _ in range(CASES)]}
    size = 64 if "64" in form.mnemonic else target(form.arch).wave_size
    registers = form.registers | {"SCC": "scc"}
    if "EXEC" in form.code:
        given["EXEC"] = [rng.choice([random_value(rng, f"u{size}"), *edges_of(f"u{size}")]) for _ in range(CASES)]
        registers["EXEC"] = "exec" if size == 64 else "exec_lo"
    rows = [dict(zip(given, row, strict=True)) for row in zip(*given.values(), strict=True)]
    expected = [evaluate(form.arch, form.code, **row, **form.constants) for row in rows]
    # Waves that differ take another path than waves that agree.
    for chosen in (range(CASES), *([case] for case in rng.sample(range(CASES), 4))):
        machine = Machine(form.arch, len(chosen), size)
        for name, values in given.items():
            machine[registers[name]] = [values[case] for case in chosen]
        machine.run(form.text)
        for name in given:
            kind, wanted = form.kind_of(name), [expected[case][name] for case in chosen]
            wanted = [value % (1 << (64 if kind.endswith("64") else 32)) for value in wanted]
            assert comparable(machine[registers[name]], kind) == comparable(wanted, kind), (form.text, name)


def check_by_lane(form, rng, is_full):
    given, size = given_values(form, rng), target(form.arch).wave_size
    machine, count = Machine(form.arch, CASES // size), CASES // size
    executing = [(1 << size) - 1 if is_full else rng.getrandbits(size) for _ in range(count)]
    carries = [rng.getrandbits(size) for _ in range(count)]
    machine["exec"] = executing
    machine[form.registers.get("VCC", "vcc")] = carries
    if "D0.u64[laneId]" in form.code:
        del given["D0"]
    for name, values in given.items():
        machine[form.registers[name]] = values
    machine.run(form.text)

    expected = {name: list(values) for name, values in given.items()}
    masks = {name: [0] * count for name in ("D0", "VCC", "EXEC") if f"{name}.u64[laneId] =" in form.code}
    for case in range(CASES):
        wave, lane = divmod(case, size)
        if executing[wave] >> lane & 1:
            row = {name: values[case] for name, values in given.items()}
            after = evaluate(form.arch, form.code, **row, **form.constants, laneId=lane, VCC=carries[wave])
            for name in expected:
                expected[name][case] = as_written(form, name, after[name])
            for name in masks:
                masks[name][wave] |= after[name] & 1 << lane
    for name, values in expected.items():
        kind = form.kind_of(name)
        assert comparable(machine[form.registers[name]], kind) == comparable(values, kind), (form.text, name)
    holders = {"D0": form.registers.get("D0"), "VCC": form.registers.get("carry"), "EXEC": "exec"}
    for name, values in masks.items():
        assert machine[holders[name]] == values, (form.text, name)


def as_written(form, name, value):
    """CDNA's 16-bit results clear the high half, which its pseudocode leaves out, but for those that came later."""
    came_later = re.fullmatch(r"v_mad_.16|v_bitop3_b16", form.mnemonic)
    if name == "D0" and form.arch == "gfx950" and form.kind_of(name).endswith("16") and not came_later:
        return value & 0xFFFF
    return value % (1 << (64 if "[" in form.registers[name] else 32))


@pytest.mark.parametrize("arch", MANUALS)
def test_every_form_computes_what_the_manual_says(arch):
    wrong = []
    for form in forms_on(arch):
        rng = random.Random(f"{arch} {form.text}")
        try:
            if form.mnemonic.startswith(("s_", "v_s_")):
                check_scalar(form, rng)
            else:
                check_by_lane(form, rng, is_full=True)
                check_by_lane(form, rng, is_full=False)
        except AssertionError as error:
            wrong.append(str(error).splitlines()[0])
    assert not wrong


@pytest.mark.parametrize("arch", ["gfx950", "gfx1100", "gfx1201"])
@pytest.mark.parametrize("mnemonic", WHOLE_WAVE)
def test_reading_and_writing_other_lanes_does_what_the_manual_says(arch, mnemonic):
    rng, size = random.Random(mnemonic), target(arch).wave_size
    lines = [f"{mnemonic} {operands}" for operands in WHOLE_WAVE[mnemonic]]
    assert all(encodings(arch, lines))
    for line in lines:
        for executing in (0, 1 << size - 1, (1 << size) - 1, *(rng.getrandbits(size) for _ in range(5))):
            machine, scalars = Machine(arch), {"s2": rng.getrandbits(32), "s4": rng.getrandbits(7)}
            lanes = [{number: rng.getrandbits(32) for number in (0, 2, 4)} for _ in range(size)]
            for name, value in {**scalars, "exec": executing}.items():
                machine[name] = [value]
            for number in (0, 2, 4):
                machine[f"v{number}"] = [lane[number] for lane in lanes]
            machine.run(line)
            _, first, second, *_ = [*re.findall(r" (\w+)", line), "0"]
            sources = [int(word) if word.isdigit() else scalars.get(word) for word in (first, second)]
            fields = {"VDST": 0, "SRC0": 2, "DATA0": 2, "ADDR": 4, "OFFSET": machine.parse(line).number("offset")}
            wave = {"VGPR": lanes, "EXEC": executing, "EXEC_LO": executing, "WAVE32": size == 32, "WAVE64": size == 64}
            after = evaluate(arch, manual(arch)[mnemonic], S0=sources[0], S1=sources[1], **fields, **wave)
            assert machine["v0"] == [lane[0] for lane in lanes], line
            assert machine["s0"] == [after.get("D0")], line


@pytest.mark.parametrize("mnemonic", ROW_SWAPS)
def test_swapping_rows_does_what_the_manual_says(mnemonic):
    machine, lanes = Machine("gfx950"), [[lane, 100 + lane] for lane in range(64)]
    machine["v0"], machine["v1"] = zip(*lanes, strict=True)
    machine.run(f"{mnemonic} v0, v1")
    evaluate("gfx950", manual("gfx950")[mnemonic], VGPR=lanes, VDST=0, SRC0=1)
    assert [list(pair) for pair in zip(machine["v0"], machine["v1"], strict=True)] == lanes


@pytest.mark.parametrize("halves", ["".join(halves) for halves in itertools.product("lh", repeat=3)])
def test_op_sel_chooses_the_halves_that_the_assembler_encodes_by_it(halves):
    first, second, result = halves
    named = f"v_sub_nc_u16 v0.{result}, v1.{first}, v2.{second}"
    selected = f"v_sub_nc_u16 v0, v1, v2 op_sel:[{','.join(str('lh'.index(half)) for half in halves)}]"
    by_name, by_op_sel = encodings("gfx1100", [named, selected])
    assert by_name and by_name == by_op_sel
    start = "v_mov_b32 v0, 0x11112222\nv_mov_b32 v1, 0x70005000\nv_mov_b32 v2, 0x300040"
    difference = {"l": 0x5000, "h": 0x7000}[first] - {"l": 0x40, "h": 0x30}[second]
    expected = 0x1111_0000 | difference if result == "l" else difference << 16 | 0x2222
    for line in (named, selected):
        assert Machine("gfx1100").run(f"{start}\n{line}")["v0"] == [expected] * 32


@pytest.mark.parametrize("alias", ALIASES)
def test_an_alias_is_encoded_as_the_instruction_that_it_is_judged_by(alias):
    (form,) = forms_of("gfx1201", alias)
    first, second = encodings("gfx1201", [form.text, form.text.replace(alias, ALIASES[alias])])
    assert first and first == second


def test_every_mnemonic_that_has_semantics_has_a_judge():
    rows = {*SCALAR, *BY_LANE, *across_lanes.STEPS, *moves.STEPS}
    duals = {row.replace("v_", "v_dual_", 1) for row in BY_LANE if row.startswith("v_")}
    rows |= duals & opcodes_of(target("gfx1250").generation).keys()
    rows |= {f"{row} clamp" for row in vector_operations.CLAMPED}
    rows -= {"v_bitop2_b32"}  # it has only its dual form
    judged = {form.mnemonic for arch in MANUALS for form in forms_on(arch)}
    assert sorted(rows - judged - {*WHOLE_WAVE, *ROW_SWAPS, *NOT_PARSED} - JUDGED_BY_LLVM) == []
