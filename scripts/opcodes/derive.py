"""Prints flyviz/isa/opcodes.tsv. It needs Debian's llvm-22, llvm-22-dev and g++; `make opcodes` runs it.

LLVM's assembler says which mnemonics each GPU has, aliases included. Its instruction tables, which describe.cpp prints,
give each one's unit, operands and cost. rules.py adds the rest.
"""

import json
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import rules

from flyviz.generations import HARDWARE, Generation
from flyviz.targets import TARGETS

# The endings of the names of each generation's opcodes in LLVM, the most particular first.
SUFFIXES = {
    "GCN5": ("gfx9", "vi", ""),
    "CDNA2": ("gfx90a", "gfx9", "vi"),
    "CDNA3": ("gfx940", "gfx90a", "gfx9", "vi"),
    "CDNA4": ("gfx940", "gfx90a", "gfx9", "vi"),
    "RDNA1": ("gfx10",),
    "RDNA2": ("gfx10",),
    "RDNA3": ("gfx11",),
    "RDNA4": ("gfx12",),
    "GFX125": ("gfx1250", "gfx12"),
}
# By the bits of SIInstrFlags, in LLVM's SIDefines.h.
UNITS = (("lds", 1 << 25), ("smem", 1 << 19), ("export", 1 << 23), ("vmem", 0x176 << 16), ("trans", 1 << 16))
UNITS += (("matrix", 1 << 54 | 1 << 59 | 1 << 63), ("valu", 1 << 1), ("salu", 1))
CLASSES = (("mfma", 1 << 54), ("wmma", 1 << 59 | 1 << 63), ("dot", 1 << 55))
CLASSES += (("buffer", 3 << 17), ("flat", 1 << 24))
CYCLES_A_PASS = 4
IMPLICIT = ("SCC", "VCC", "EXEC", "M0")
ENCODING = re.compile(r"_(?:e32|e64|sdwa|dpp|e64_dpp)$")
NAME = re.compile(rb"(?:[sv]|ds|lds|t?buffer|global|flat|scratch|image|tensor|cluster)_[a-z0-9_]+")
COLUMNS = "generations unit roles returning uses defs event control trait msb cost classes passes mnemonics"


def output_of(*command, text=""):
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    return done.stdout + done.stderr


def first_match(table, mnemonic, default=""):
    return next((value for pattern, value in table if re.match(pattern, mnemonic)), default)


def opcodes_by_mnemonic(describe, chip):
    opcodes = defaultdict(list)
    for opcode in map(json.loads, output_of(describe, chip).splitlines()):
        if opcode["mnemonic"].strip() and not opcode["is_pseudo"] and "pad_s_nop" not in opcode["name"]:
            opcodes[ENCODING.sub("", opcode["mnemonic"].split()[0])].append(opcode)
    return opcodes


def accepted_by(chip, mnemonics):
    """With no operands given, the assembler's complaint tells a mnemonic that it has from one that it lacks."""
    said = output_of("llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={chip}", text="\n".join(mnemonics))
    if "not a recognized processor" in said:
        return set()
    lacking = re.findall(r":(\d+):\d+: error: (?:invalid instruction|instruction not supported)", said)
    return set(mnemonics) - {mnemonics[int(line) - 1] for line in lacking}


def forms_of(mnemonic, opcodes, generation):
    """The opcodes that a mnemonic stands for on a generation. An alias has those that it has elsewhere."""
    squashed = mnemonic.replace("_", "")
    forms = opcodes.get(mnemonic) or [
        opcode
        for name, same in opcodes.items()
        if name.replace("_", "").removesuffix("1k") == squashed
        for opcode in same
    ]
    if not forms:
        start = f"{mnemonic.upper()}_"
        forms = [opcode for same in opcodes.values() for opcode in same if opcode["name"].startswith(start)]
    forms = [form for form in forms if not re.search("dpp|sdwa|_LDS_(?:OFF|IDX|BOTH|ADDR)|TFE", form["name"])] or forms
    for suffix in SUFFIXES[generation]:
        if own := [form for form in forms if re.search(rf"_{suffix}(?:_[av]cd|_format)?$", form["name"])]:
            return own
    return forms


def roles_of(form):
    """w: written; b: read and written; r: read. A load into half a register is tied, but reads nothing."""
    operands, results = form["operands"], form["results"]
    tied = {operand["tied_to"] for operand in operands} if "D16" not in form["name"] else set()
    written = "".join("b" if place in tied else "w" for place in range(results))
    return written + "r" * sum(operand["is_register"] and operand["tied_to"] < 0 for operand in operands[results:])


def with_optional_vcc(roles, short):
    """W, R: the same, but VCC where the text leaves it out, as the 32-bit encoding may."""
    if "VCC" in short["defs"]:
        place = roles.rindex("w")
        roles = f"{roles[:place]}W{roles[place + 1 :]}"
    return f"{roles[:-1]}R" if "VCC" in short["uses"] else roles


def unit_of(mnemonic, form):
    unit = next((name for name, flags in UNITS if form["flags"] & flags), "salu" if mnemonic[0] == "s" else "vmem")
    return first_match(rules.UNITS, mnemonic, unit)


def msb_fields(mnemonic, roles):
    sources = iter("012")
    return first_match(rules.MSB_FIELDS, mnemonic) or "".join(
        next(sources, "") if role in "rR" else "3" for role in roles + "rr"
    )


def classes_of(mnemonic, form):
    flagged = [name for name, flags in CLASSES if form["flags"] & flags]
    if unit_of(mnemonic, form) == "valu" and "mfma" in flagged:  # the moves to and from AGPRs share the flag
        flagged.remove("mfma")
    return flagged + [name for pattern, name in rules.CLASSES if re.match(pattern, mnemonic)]


def passes_of(mnemonic, form):
    """LLVM's model counts an MFMA in passes and a WMMA in cycles. It has no figure for RDNA's WMMAs."""
    classes, cost = classes_of(mnemonic, form), form["issue_cost"]
    if "wmma" in classes:
        return first_match(rules.PASSES, mnemonic, cost // CYCLES_A_PASS)
    return first_match(rules.PASSES, mnemonic, cost) if "mfma" in classes else 0


def row_of(mnemonic, forms, generation):
    event = first_match(rules.EVENTS, mnemonic)
    is_atomic = event in ("atomic", "flat atomic", "scalar atomic")
    returning = min((roles_of(form) for form in forms if form["results"] and is_atomic), key=len, default="")
    if event in ("vector load", "flat load", "image sample"):  # each also has forms that return nothing
        forms = [form for form in forms if form["results"]] or forms
    short = next((form for form in forms if "_e32" in form["name"]), None)
    long = [form for form in forms if "_e64" in form["name"]]
    form = min(long or forms, key=lambda form: (is_atomic and form["results"], len(roles_of(form)), len(form["uses"])))
    roles = roles_of(form)
    if short and long and len(roles) > len(roles_of(short)):
        roles = with_optional_vcc(roles, short)
    roles = first_match(rules.ROLES, mnemonic, roles)
    has_msb = HARDWARE[Generation[generation]].has_vgpr_msb and not mnemonic.startswith("s_")
    return {
        "unit": unit_of(mnemonic, form),
        "roles": roles,
        "returning": returning,
        "uses": " ".join(name.lower() for name in IMPLICIT if name in form["uses"]),
        "defs": " ".join(name.lower() for name in IMPLICIT if name in form["defs"]),
        "event": event,
        "control": first_match(rules.CONTROL, mnemonic),
        "trait": first_match(rules.TRAITS, mnemonic),
        "msb": msb_fields(mnemonic, roles) if has_msb else "",
        "cost": str(form["issue_cost"] or ""),
        "classes": " ".join(classes_of(mnemonic, form)),
        "passes": str(passes_of(mnemonic, form) or ""),
    }


def dual_rows(rows, mnemonics):
    """Each half of a dual instruction is like the plain one. LLVM has an opcode only for each pair."""
    if "v_dual_mov_b32" not in rows:
        return {}
    duals = {}
    for mnemonic in mnemonics:
        roles = first_match(rules.ROLES, mnemonic)
        plain = rows.get("v_and_b32" if roles else mnemonic.replace("_dual", ""))
        if mnemonic.startswith("v_dual_") and plain:
            duals[mnemonic] = {**plain, "roles": roles or plain["roles"], "classes": ""}
    return duals


def rows_of(generation, describe, mnemonics):
    opcodes = opcodes_by_mnemonic(describe, HARDWARE[Generation[generation]].typical)
    mnemonics = sorted({*mnemonics, *opcodes})
    chips = [gpu.name for gpu in TARGETS.values() if gpu.generation.name == generation and not gpu.chip]
    rows = {}
    for mnemonic in sorted(set().union(*(accepted_by(chip, mnemonics) for chip in chips))):
        if forms := forms_of(mnemonic, opcodes, generation):
            rows[mnemonic] = row_of(mnemonic, forms, generation)
    for mnemonic, like in rules.NEWER.get(generation, {}).items():
        rows[mnemonic] = {**rows[like], "cost": "", "passes": ""}
    return rows | dual_rows(rows, mnemonics)


def main():
    library = Path(output_of("llvm-config-22", "--libfiles").strip()).read_bytes()
    mnemonics = {ENCODING.sub("", name.decode()) for name in NAME.findall(library)}
    generations = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        flags = output_of("llvm-config-22", "--cxxflags", "--ldflags", "--libs").split()
        subprocess.check_call(["g++", Path(__file__).with_name("describe.cpp"), *flags, "-o", f"{folder}/describe"])
        for generation in SUFFIXES:
            for mnemonic, row in rows_of(generation, f"{folder}/describe", mnemonics).items():
                generations[mnemonic, *row.values()].append(generation)
    alike = defaultdict(list)
    for (mnemonic, *cells), names in generations.items():
        alike[" ".join(names), *cells].append(mnemonic)
    print(f"# Made by `make opcodes` from LLVM {output_of('llvm-config-22', '--version').strip()}.")
    print(*COLUMNS.split(), sep="\t")
    for cells, names in sorted(alike.items(), key=lambda pair: min(pair[1])):
        print(*cells, " ".join(sorted(names)), sep="\t")


if __name__ == "__main__":
    main()
