"""What only LLVM's own tools can read: macros, instructions given as `.long` words, and code objects."""

import re
from pathlib import Path

from flyviz import tools
from flyviz.files.failures import scratch_folder
from flyviz.findings import FlyvizError
from flyviz.isa.statements import Symbols, statement
from flyviz.syntax.constants import NotConstant
from flyviz.syntax.text import blank
from flyviz.targets import TARGETS, Target
from flyviz.waits.listing import Line, Listing

MAX_REPEATS = 1_000_000
_SECONDS = 20
_PREPROCESSED = re.compile(r"\.(?:macro|rept|irpc?|if\w*|include)\b", re.I)
_FOR_THE_LINKER = re.compile(
    r"\.(?:amdhsa_kernel\b.*?\.end_amdhsa_kernel|(?:amdgcn_target|amdhsa_code_object_version|file|loc)\b[^\n]*)",
    re.S,
)
_EXPANDED = re.compile(r"^(?:\t\.loc\t1 (\d+) [^\n]*\n)?([^\n;]+)", re.M)
_WORD = re.compile(r"0[xX][0-9a-fA-F]{1,8}|\d{1,10}")
_AMDGPU_MACHINE = 224


def _assemble(gpu: Target, purpose: str, text: str, *options: str) -> tuple[str, str]:
    done = tools.run(
        "llvm-mc",
        purpose,
        "-triple=amdgcn-amd-amdhsa",
        f"-mcpu={gpu.chipset}",
        *options,
        text=text,
        seconds=_SECONDS,
    )
    return done.stdout, done.stderr if done.returncode else ""


def _check_repeats(lines: list[str]) -> None:
    symbols, repeats = Symbols(), [1]
    for number, line in enumerate(lines, 1):
        if "." not in line and "=" not in line:
            continue
        found = statement(line)
        if found.mnemonic in Symbols.DIRECTIVES:
            symbols.define(found.operands)
        elif found.mnemonic == ".endr" and len(repeats) > 1:
            repeats.pop()
        elif found.mnemonic == ".rept":
            try:
                repeats.append(repeats[-1] * symbols.evaluate(found.operands))
            except NotConstant:
                repeats.append(repeats[-1])
            if repeats[-1] > MAX_REPEATS:
                raise FlyvizError(f"Line {number} repeats its block over the limit of {MAX_REPEATS:,} times.")


def expanded(listing: Listing, code: list[str], folder: Path | None) -> list[Line]:
    """The lines with macros, repeats and conditions worked out; an expansion takes the line that called for it."""
    text = "\n".join(code)
    first = next(
        (m for m in _PREPROCESSED.finditer(text) if not text[text.rfind("\n", 0, m.start()) + 1 : m.start()].strip()),
        None,
    )
    if not first:
        return list(enumerate(code, 1))
    if ".rept" in text:
        _check_repeats(code)
    line: int | None = text.count("\n", 0, first.start()) + 1
    try:
        include = [f"-I={folder}"] if folder else []
        output, errors = _assemble(
            listing.gpu, f"Expanding {first[0]}", _FOR_THE_LINKER.sub(blank, text), "-g", *include
        )
    except tools.MissingTool as missing:
        listing.cannot_follow(line, str(missing))
        return list(enumerate(code, 1))
    if errors:
        line, cause = tools.first_error(errors)
        listing.cannot_follow(line, f"llvm-mc could not assemble this for {listing.gpu}: {cause}")
    lines, at = [], 1
    for number, instruction in _EXPANDED.findall(output.partition("\t.section\t.debug_")[0]):
        at = int(number) if number else at
        if instruction[1:5] not in (".set", ".fil"):  # symbols are already worked out
            lines.append((at, instruction))
    return _with_word_lines(lines, code)


def _with_word_lines(lines: list[Line], code: list[str]) -> list[Line]:
    """llvm-mc gives lines only to instructions, so each word finds its own in the source."""
    words = [place for place, (_, text) in enumerate(lines) if text.startswith("\t.long")]
    if words:
        written = [
            n
            for n, text in enumerate(code, 1)
            if text.lstrip().startswith(".long")
            for _ in statement(text).operands.split(",")
        ]
        for place, number in zip(words, written, strict=False) if len(words) == len(written) else ():
            lines[place] = number, lines[place][1]
    return lines


def _objdump(path: Path, gpu: Target, purpose: str) -> str:
    done = tools.run("llvm-objdump", purpose, "--disassemble", f"--mcpu={gpu.chipset}", str(path))
    if done.returncode or "not a recognized" in done.stderr:
        raise FlyvizError(f"llvm-objdump could not read this as code for {gpu}: {done.stderr.strip()[-200:]}")
    return done.stdout


def with_words_decoded(listing: Listing, lines: list[Line]) -> list[Line]:
    """Replaces each `.long` in the code by the instructions that start in it. Others stay, and are reported later."""
    places: list[tuple[int, int]] = []  # for each word: its line's place, and which unbroken run of words it is in
    words: list[str] = []
    in_text, run = True, 0
    for place, (_, text) in enumerate(lines if any(".long" in text for _, text in lines) else ()):
        found = statement(text)
        given = [word.strip() for word in found.operands.split(",")]
        if found.mnemonic in (".text", ".section", ".rodata", ".data"):
            in_text = ".text" in text
        elif found.mnemonic == ".long" and in_text and found.address is None and all(map(_WORD.fullmatch, given)):
            places += [(place, run)] * len(given)
            words += given
        else:
            run += bool(found.mnemonic)
    if not words:
        return lines
    try:
        with scratch_folder() as folder:
            built = folder / "words.o"
            _assemble(
                listing.gpu,
                "Decoding .long words",
                "".join(f".long {w}\n" for w in words),
                "-filetype=obj",
                f"-o={built}",
            )
            decoded = [statement(text) for text in _objdump(built, listing.gpu, "Decoding .long words").split("\n")]
    except FlyvizError as cause:
        listing.cannot_follow(lines[places[0][0]][0], str(cause))
        return lines
    replaced: dict[int, list[str]] = {
        place: [f"{n}:" for n in statement(lines[place][1]).labels] for place, _ in places
    }
    for found in decoded:
        if found.address is not None:  # each run gets addresses of its own, so that no branch seems to cross runs
            place, run = places[found.address // 4]
            replaced[place].append(
                f"{found.mnemonic} {found.operands} // {(run << 32) + found.address:012X}: {found.word:08X}"
            )
    return [(number, each) for place, (number, text) in enumerate(lines) for each in replaced.get(place, [text])]


def code_object_target(data: bytes) -> Target:
    if int.from_bytes(data[18:20], "little") != _AMDGPU_MACHINE or len(data) < 64:
        raise FlyvizError(
            "This ELF file is not an AMDGPU code object. Take the device code out with llvm-objdump --offloading."
        )
    for gpu in TARGETS.values():
        if gpu.mach == data[48]:
            return gpu
    raise FlyvizError(f"The code object is for machine {data[48]:#x}, which flyviz does not know.")


def disassembled(data: bytes, gpu: Target) -> str:
    with scratch_folder() as folder:
        (folder / "code").write_bytes(data)
        return _objdump(folder / "code", gpu, "Reading a code object").replace(f"{folder}/", "")
