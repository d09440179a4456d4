"""What the compiler prints as it fails, or wrongly succeeds, in plain words."""

import re

from flyviz.encodings.families import ENCODINGS
from flyviz.findings import LoweringError
from flyviz.isa.opcodes import NotOnTarget, is_mnemonic, lookup
from flyviz.scanners.calls import magic_argument
from flyviz.targets import Target

MEMORY = 4 << 30

_PLAIN_WORDS = (
    (
        r"out of memory|bad_alloc|MemoryError",
        f"The compiler ran past its limit of {MEMORY >> 30} GiB of memory. Look for a huge vector or loop.",
    ),
    (r"local memory \((\d+)\) exceeds limit \((\d+)\)", "The kernel needs {1} bytes of LDS, and {gpu} has {2}."),
    (
        r"stack frame size \((\d+)\) exceeds limit \((\d+)\)",
        "The kernel needs {1} bytes of scratch, and {gpu} allows {2}.",
    ),
    (r"error: (.*)\n\s*(.*)\n\s*\^", "The inline assembly `{2}` does not assemble for {gpu}: {1}."),
    (r"'(\w+)' is not a recognized processor", "This LLVM does not know {1}."),
    (r"\A(.*)\n *(.*?)(?:, !dbg .*)?\n(?s:.*)Broken module found", "The LLVM IR is not valid: {1}"),
    (r"cantFail wrapped call\n(.*constraint.*)", "The inline assembly's constraints are wrong: {1}."),
    (
        r"no libcall available for f?(\w+)",
        "LLVM has no {1} for this type on {gpu}; it needs ROCm's device library (set ROCM_PATH).",
    ),
    (r"Cannot select: (.{1,120})", "{gpu} has no instruction for this operation: {1}"),
    (r"LLVM ERROR: (.*)", "LLVM gave up on {gpu}: {1}"),
    (
        r"(?<!Python )error: (?:<unknown>:0:0: |snippet:\d+:\d+: )?(?:in function \S+ .*?: )?(.*)",
        "The compiler refuses this on {gpu}: {1}",
    ),
    (
        r"Assertion `(.*)' failed",
        "The compiler failed its own check `{1}` on {gpu}. That is its fault; try another target or form.",
    ),
    (
        r"(.*)\nUNREACHABLE executed",
        "The compiler gave up on {gpu}, which may lack an operation or intrinsic that is used here: {1}",
    ),
    (
        r"Segmentation fault|Stack overflow",
        "The compiler crashed on this snippet. Very deep nesting is one known cause.",
    ),
)
_FAILED_IN_THE_BACKEND = re.compile(
    r"Assertion `|UNREACHABLE executed|Cannot select|Do not know how to|Segmentation fault"
)
_INTRINSIC = re.compile(r"\b(?:rocdl|llvm\.amdgcn)\.([\w.]+)")
_FAILURE = re.compile(r"\berror: |LLVM ERROR|not a recognized processor")


def line_with(source: str, *patterns: str) -> int | None:
    match = next(
        filter(None, (re.search(rf"(?m)^(?!\s*(?:declare|//|;|#)).*?{pattern}", source) for pattern in patterns)), None
    )
    return source.count("\n", 0, match.start()) + 1 if match else None


def _missing_intrinsic(name: str, source: str, gpu: Target) -> LoweringError:
    line = line_with(source, name.replace(".", "[._]"), name.split(".")[0] if name[:2] != "s." else "counter_wait")
    magic = magic_argument(name)
    if magic and gpu.generation not in ENCODINGS[magic[0]].on:
        return LoweringError(ENCODINGS[magic[0]].why_not(gpu), line)
    if magic and magic[0].startswith("s_"):
        return LoweringError(f"This LLVM cannot emit {magic[0]} for {gpu}; write it in inline assembly.", line)
    form = " with these types at this wave size" if "wmma" in name else ""
    return LoweringError(f"{gpu} has no instruction for llvm.amdgcn.{name}{form}; use an operation that it has.", line)


def _lacking_instruction(source: str, gpu: Target) -> LoweringError | None:
    """The first intrinsic that is named after an instruction of other GPUs. LLVM often only aborts on one."""
    for name in dict.fromkeys(_INTRINSIC.findall(source)):
        words = name.split(".")
        stems = ("_".join(words[:length]) for length in range(len(words), 1, -1))
        mnemonic = next(filter(is_mnemonic, (prefix + stem for stem in stems for prefix in ("", "v_"))), None)
        try:
            if mnemonic and not gpu.provisional:
                lookup(mnemonic, gpu)
        except NotOnTarget as error:
            return LoweringError(
                f"The compiler aborted, most likely since {error}.", line_with(source, re.escape(name))
            )
    return None


def printed_a_failure(output: str) -> bool:
    return bool(_FAILURE.search(output))


def explained(output: str, source: str, gpu: Target) -> LoweringError:
    if match := re.search(
        r"Cannot select: intrinsic %llvm\.amdgcn\.([\w.]+)|llvm\.amdgcn\.([\w.]+) requires target", output
    ):
        return _missing_intrinsic(match[1] or match[2], source, gpu)
    if _FAILED_IN_THE_BACKEND.search(output) and (lacking := _lacking_instruction(source, gpu)):
        return lacking
    place = re.search(r"snippet:(\d+):", output)
    for pattern, words in _PLAIN_WORDS:
        if match := re.search(pattern, output):
            clues = []
            if words.startswith(("The inline assembly `", "The LLVM IR")):
                clues.append(re.escape(match[2].strip()[:30]))
            if "assembly" in words or "constraint" in match[0]:
                clues.append("asm")
            line = line_with(source, *clues)
            return LoweringError(words.format("", *match.groups(), gpu=gpu), line or (int(place[1]) if place else None))
    last_words = output.partition("Fatal Python error")[0].strip()[-400:]
    return LoweringError(f"The compiler stopped without an answer. {last_words}".strip())
