"""A random kernel, written out in a random choice of all the ways in which the assembler lets it be said."""

import random
import re

_COMMENTS = (
    "; s_waitcnt vmcnt(0)",
    "// s_endpgm",
    "/* v_mov_b32 v1, 0 */",
    "; .amdgpu_metadata",
    '// .amdgcn_target "amdgcn-amd-amdhsa--gfx1010"',
    "; /* not closed",
    "// it's a \"quote",
    "/* ; */",
    "/* // \n s_endpgm\n.if 0 */",
    "; .if 0",
    "// vcc exec .long 0 .macro",
    "; label: .end",
    "// Disassembly of section .text:",
    "; shader main",
    "// file format",
    "// 000000001000: BF810000",
    "; encoding: [0x00,0x00,0x81,0xbf]",
)


def _spellings(arch):
    """Of a vector load, an LDS read, a scalar load, and the wait for each."""
    loads = "global_load_dword {v}, {address}, off", "ds_read_b32 {v}, {w}", "s_load_dword {s}, s[0:1], {n}"
    if arch.startswith("gfx12"):
        return *loads, "s_wait_loadcnt {count}", "s_wait_dscnt {count}", "s_wait_kmcnt 0"
    return *loads, "s_waitcnt vmcnt({count})", "s_waitcnt lgkmcnt({count})", "s_waitcnt vmcnt({count}) & lgkmcnt(0)"


class _Writer:
    def __init__(self, arch, chance):
        self.chance, self.names = chance, 0
        self.templates = (
            *_spellings(arch),
            "v_add_f32 {v}, {w}, {v}",
            "v_fma_f32 {v}, -|{w}|, {s}, |{v}|",
            "s_mov_b32 s20, {n}",
            "s_cmp_eq_u32 s20, {n}",
            "s_cmp_lt_u32 {s}, {n}",
        )
        self.prologue = []
        preprocessed = [self.disabled, self.otherwise, self.macro, self.repeated, self.iterated]
        placed = [self.data, self.elsewhere, self.aligned, self.as_words, self.skipped, self.jumped_over]
        self.ways = chance.sample(preprocessed, chance.choice([0, 0, 1, 3])) + chance.sample(placed, 2)

    def name(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def number(self, value, before):
        """A number, or an expression for it. Symbols are few, so they are redefined."""
        symbol = self.chance.choice(["base", "Count", ".Lx", "v_tile"])
        written = self.chance.choice(
            [str(value)] * 6 + [hex(value), f"{value + 3} - 3", f"({value}*2)/2", f"0|0|{value}", symbol, f"{symbol}+0"]
        )
        if symbol in written:
            if any(symbol in line for line in before):
                return str(value)
            before.append(self.chance.choice([".set {}, {}", "{} = {}", ".equ {},{}", "{}={}"]).format(symbol, value))
        return written

    def register(self, bank, before):
        number = self.chance.randint(4, 7)
        if self.chance.random() < 0.7:
            return f"{bank}{number}"
        return self.chance.choice(["{0}[{1}]", "{0}[{1}:{1}]", "{0}[ {1} ]"]).format(bank, self.number(number, before))

    def instruction(self):
        before, pick = [], self.chance.choice
        fillers = {
            "v": lambda: self.register("v", before),
            "w": lambda: self.register("v", before),
            "s": lambda: self.register("s", before),
            "n": lambda: self.number(pick([0, 4, 256]), before),
            "count": lambda: self.number(pick([0, 0, 1, 2]), before),
            "address": lambda: pick(["v[0:1]", "[v0,v1]", "v[0 : 1]"]),
        }
        mnemonic, operands = re.sub(r"\{(\w+)\}", lambda slot: fillers[slot[1]](), pick(self.templates)).split(" ", 1)
        mnemonic = pick([mnemonic] * 9 + [mnemonic.upper()])
        space = pick([" ", " ", "\t", "   ", " /* v9, */ "])
        return [*before, mnemonic + space + operands.replace(", ", pick([", ", ", ", ",", " , ", ",\t"]))]

    def branch(self, depth):
        label = self.name(self.chance.choice([".L", "label_", ".LBB0_", "$L", ""]))
        branch = self.chance.choice(["s_cbranch_scc0", "s_cbranch_scc1", "s_cbranch_execz"])
        body = self.block(depth + 1)
        if self.chance.random() < 0.4:
            return [f"{label}:", *body, f"{branch} {label}{'b' if label.isdigit() else ''}"]
        aliases = [f"{self.name('alias')}:"] if self.chance.random() < 0.2 else []
        return [f"{branch} {label}{'f' if label.isdigit() else ''}", *body, *aliases, f"{label}:"]

    def disabled(self, lines):
        opening = self.chance.choice([".if 0", ".ifdef nothing", ".if 1 > 2", ".ifc a,b", ".rept 0", ".IF 0"])
        return [opening, *self.instruction(), ".endr" if "rept" in opening else ".endif", *lines]

    def otherwise(self, lines):
        return [".ifndef nothing", *lines, ".else", *self.instruction(), ".endif"]

    def macro(self, lines):
        name = self.name(self.chance.choice(["step", "v_my_op", "LOAD_"]))
        self.prologue += [f".macro {name} on=1", ".if \\on", *lines, ".endif", ".endm"]
        return [f"{name} 0", self.chance.choice([name, f"{name} on=2"])]

    def repeated(self, lines):
        return [".rept 2", *lines, ".endr"]

    def iterated(self, lines):
        return [".irp number, 4, 5", "v_mov_b32 v\\number, 0", ".endr", *lines]

    def data(self, lines):
        leave, back = self.chance.choice(
            [(".section .rodata", ".text"), (".pushsection .data", ".popsection"), (".data", ".previous")]
        )
        content = self.chance.choice([".long 0xbf810000", '.asciz "; /* s_endpgm"', ".fill 4, 4, 1", ".byte 1, 2"])
        return [leave, f"{self.name('table')}: {content}", back, *lines]

    def elsewhere(self, lines):
        """Code that the assembler puts after the kernel's end."""
        return [".subsection 1", *self.instruction(), "s_endpgm", ".subsection 0", *lines]

    def aligned(self, lines):
        return [self.chance.choice([".p2align 4", ".align 16", ".balign 8"]), *lines]

    def as_words(self, lines):
        """v_mov_b32 v4, 0x1234 and v_mov_b32 v5, v6, which are encoded alike on every target."""
        return [
            self.chance.choice([".long 0x7e0802ff, 0x1234", ".long 0x7e0802ff\n.long 4660", ".long 0x7e0a0306"]),
            *lines,
        ]

    def skipped(self, lines):
        """By a distance in words."""
        return ["s_cbranch_execz 3", "v_mov_b32 v6, 0x1234", "v_mov_b32 v7, 0", *lines]

    def jumped_over(self, lines):
        here, there = self.name(".Lhere"), self.name(".Lthere")
        jump = ["s_getpc_b64 s[10:11]", f"{here}:", f"s_add_u32 s10, s10, {there}-{here}", "s_addc_u32 s11, s11, 0"]
        return [*jump, "s_setpc_b64 s[10:11]", *self.instruction(), f"{there}:", *lines]

    def block(self, depth=0):
        lines = []
        for _ in range(self.chance.randint(1, 4) if depth else 10):
            if depth < 2 and self.chance.random() < 0.15:
                lines += self.branch(depth)
            elif self.ways and self.chance.random() < 0.25:
                lines += self.chance.choice(self.ways)(self.instruction())
            else:
                lines += self.instruction()
        return lines

    def laid_out(self, line):
        pick = self.chance.choice
        if line.endswith(":") and self.chance.random() < 0.4:
            return line + pick([" ", "", "\t"])  # the next statement shares its line
        comment = pick(["", "", "", f" {pick(_COMMENTS)}"])
        return pick(["", "  ", "\t"]) + line + comment + pick(["\n"] * 6 + ["\n\n", " \n", "\r\n", "\n# s_endpgm\n"])


def kernel(arch, seed):
    writer = _Writer(arch, random.Random(f"{arch} {seed}"))
    body = writer.block()
    lines = [*writer.prologue, ".text", ".globl main", ".type main,@function", "main:", *body, "s_endpgm"]
    return "".join(map(writer.laid_out, lines))
