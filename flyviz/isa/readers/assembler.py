"""What only LLVM's assembler can work out of a text: macros, repeats and conditions, and each instruction's size."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from flyviz import tools
from flyviz.findings import Finding, FlyvizError
from flyviz.isa import opcodes
from flyviz.isa.listing import not_followed
from flyviz.isa.readers.text import Line
from flyviz.isa.statements import Symbols, statement
from flyviz.syntax.constants import NotConstant
from flyviz.syntax.text import blank
from flyviz.targets import Target

MAX_REPEATED_LINES = 250_000
_SECONDS = 20
_PREPROCESSED = re.compile(r"\.(?:macro|rept?|irpc?|if\w*|include)\b", re.I)
_FOR_THE_LINKER = re.compile(
    r"\.(?:amdhsa_kernel\b.*?\.end_amdhsa_kernel|(?:amdgcn_target|amdhsa_code_object_version|file|loc)\b[^\n]*)", re.S
)
_PRINTED = re.compile(r"^(?:\t\.loc\t1 (\d+) [^\n]*\n)?([^\n;]+)(?:; encoding: \[([^\]]*)\])?", re.M)
# llvm-mc prints a numbered label under a temporary name, and makes more such labels for its line table.
_TEMPORARY, _NUMBERED_LABEL = re.compile(r"\.Ltmp\d+\b(?!:)"), re.compile(r"\b\d+[bf]\b")
_LACKING = re.compile(r":(\d+):\d+: error: instruction not supported.*\n(.*)")
_MACRO_NAME = re.compile(r"\.macro\s+([\w.$]+)", re.I)
_OPENING = re.compile(r"\.(?:macro|rept?|irpc?|if\w*)")
_CLOSING = (".endm", ".endmacro", ".endr", ".endif")
_KERNEL = re.compile(r"\.amdhsa_kernel\s+([\w.$]+)")


class Assembled(NamedTuple):
    lines: list[Line]
    problems: list[Finding]


def run_assembler(gpu: Target, purpose: str, text: str, *options: str) -> tuple[str, str]:
    """What it printed, and its errors if it failed."""
    target = "-triple=amdgcn-amd-amdhsa", f"-mcpu={gpu.chipset}"
    done = tools.run("llvm-mc", purpose, *target, *options, text=text, seconds=_SECONDS)
    if "not a recognized processor" in done.stderr:
        raise tools.MissingTool(f"{purpose} needs an llvm-mc that knows {gpu}.")
    return done.stdout, done.stderr if done.returncode else ""


def first_preprocessed(code: str) -> re.Match[str] | None:
    """The first directive that only the assembler can carry out. Labels may stand before it."""
    for directive in _PREPROCESSED.finditer(code):
        start = code.rfind("\n", 0, directive.start()) + 1
        if statement(code[start : directive.end()]).mnemonic == directive[0].lower():
            return directive
    return None


def _check_repeats(code: str) -> None:
    symbols, repeats, repeated = Symbols(), [1], 0
    for number, line in enumerate(code.split("\n"), 1):
        repeated += repeats[-1] - 1
        if repeated > MAX_REPEATED_LINES:
            raise FlyvizError(
                f"At line {number}, `.rept` repeats its block past the limit of {MAX_REPEATED_LINES:,} lines."
            )
        if "." not in line and "=" not in line:
            continue
        written = statement(line)
        if written.mnemonic in Symbols.DIRECTIVES:
            symbols.define(written.operands)
        elif written.mnemonic == ".endr" and len(repeats) > 1:
            repeats.pop()
        elif written.mnemonic in (".rept", ".rep"):
            repeats.append(repeats[-1] * _count(written.operands, symbols))
        elif written.mnemonic in (".irp", ".irpc"):
            repeats.append(repeats[-1] * max(written.operands.count(","), 1))


def _count(expression: str, symbols: Symbols) -> int:
    try:
        return max(symbols.evaluate(expression), 1)
    except NotConstant:
        return 1


def _refuse_another_gpus_code(errors: str, gpu: Target) -> None:
    for number, line in _LACKING.findall(errors):
        try:
            opcodes.lookup(statement(line).mnemonic, gpu)
        except opcodes.NotOnTarget as refusal:
            if refusal.is_fatal:
                raise refusal.on_line(int(number)) from None
        except FlyvizError:
            continue


def _printed_lines(output: str) -> Iterator[Line]:
    """An expansion takes the line that called for it."""
    code = output.partition("\t.section\t.debug_")[0]
    number, in_use = 1, {f"{name}:" for name in _TEMPORARY.findall(code)}
    for place, text, encoding in _PRINTED.findall(code):
        number = int(place) if place else number
        if text in in_use or not text.startswith(".Ltmp"):
            yield Line(number, text, None, encoding.count(",") + 1 if encoding else None)


def _with_plain_code_held_back(code: str) -> tuple[str, dict[str, list[Line]]]:
    """Puts a label in place of each run of instructions that no macro, repeat or condition touches. Lines hold."""
    macros = {name.lower() for name in _MACRO_NAME.findall(code)}

    @cache
    def nesting(line: str) -> int | None:
        """How it changes the depth of blocks; None for a plain instruction."""
        first = line.split(None, 1)[0].lower()
        if opcodes.is_mnemonic(first) and first not in macros and "=" not in line:
            return 0 if _NUMBERED_LABEL.search(line) else None
        directive = statement(line).mnemonic
        if _OPENING.fullmatch(directive):
            return 1
        return -1 if directive in _CLOSING else 0

    lines, held = code.split("\n"), dict[str, list[Line]]()
    depth, run = 0, None
    for index, line in enumerate(lines):
        if not line or line.isspace():
            continue
        if (change := nesting(line)) is not None or depth:
            depth, run = depth + (change or 0), None
            continue
        lines[index] = ""
        if run is None:
            lines[index] = f".Lheld_back_{index}:"
            run = held[lines[index]] = []
        run.append(Line(index + 1, line))
    return "\n".join(lines), held


def expand(code: str, gpu: Target, wave_size: int, folder: Path | None) -> Assembled:
    """Like `assemble`, but llvm-mc is spared the plain instructions, which are nearly all of its time."""
    if ".include" in code.lower():  # whose macros may have the names of instructions
        return assemble(code, gpu, wave_size, folder)
    rest, held = _with_plain_code_held_back(code)
    lines, problems = assemble(rest, gpu, wave_size, folder)
    return Assembled([line for printed in lines for line in held.get(printed.text) or [printed]], problems)


def assemble(code: str, gpu: Target, wave_size: int, folder: Path | None, with_sizes: bool = False) -> Assembled:
    """The lines as the assembler prints them back. Raises MissingTool."""
    if re.search(r"\.rept?\b", code, re.I):
        _check_repeats(code)
    options = ["-g"]
    if folder:
        options.append(f"-I={folder}")
    if with_sizes:
        options.append("-show-encoding")
    if wave_size != gpu.wave_size:
        options.append("-mattr=+wavefrontsize64")
    purpose = "Following a branch by its distance" if with_sizes else "Expanding macros, repeats and conditions"
    output, errors = run_assembler(gpu, purpose, _FOR_THE_LINKER.sub(blank, code), *options)
    problems = []
    if errors:
        _refuse_another_gpus_code(errors, gpu)
        line, cause = tools.first_error(errors)
        problems.append(not_followed(line, f"llvm-mc could not assemble this for {gpu}: {cause}"))
    declared = [Line(1, f".type {name},@function") for name in _KERNEL.findall(code)]
    return Assembled(declared + _with_word_lines(list(_printed_lines(output)), code), problems)


def _with_word_lines(lines: list[Line], code: str) -> list[Line]:
    """llvm-mc gives lines only to instructions, so each `.long` finds its own in the source."""
    if ".long" not in code:
        return lines
    words = [place for place, line in enumerate(lines) if line.text.startswith("\t.long")]
    written = list(_lines_of_words(code.split("\n")))
    if len(words) == len(written):
        for place, number in zip(words, written, strict=True):
            lines[place] = lines[place]._replace(number=number)
    return lines


def _lines_of_words(lines: Sequence[str]) -> Iterator[int]:
    for number, text in enumerate(lines, 1):
        if ".long" in text and (written := statement(text)).mnemonic == ".long":
            yield from [number] * (written.operands.count(",") + 1)
