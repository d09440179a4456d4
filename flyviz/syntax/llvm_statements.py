"""LLVM IR, whose statements may be wrapped anywhere, with one statement to a line."""

import re

_DEFINE_START = re.compile(r"\s*define\b")
_NOT_A_CONTINUATION = re.compile(r'\s*(?:\}|(?:[\w.$-]+|"[^"]*"):|declare\b|attributes\b|[@!][\w.$]+ *=)')
_STRING_OR_COMMENT = re.compile(r'("[^"]*")|;.*')
STARTS_INSTRUCTION = re.compile(
    r"\s*(?:%\S+\s*=|(?:(?:tail|musttail|notail) )?call |store |br |ret(?: |$)|fence |switch |unreachable(?![\w.$:-])|"
    r"atomicrmw |cmpxchg )"
)


def _on_one_line(match: re.Match[str]) -> str:
    string = match[1] or ""
    return string.replace("\n", r"\0A") + "\n" * string.count("\n")


def statements(source: str) -> list[str]:
    """The lines with no comments, and each wrapped head or instruction gathered on its first line."""
    lines: list[list[str]] = []
    first, in_head = None, False
    for line in map(str.rstrip, _STRING_OR_COMMENT.sub(_on_one_line, source).split("\n")):
        starts = STARTS_INSTRUCTION.match(line) or _DEFINE_START.match(line)
        stands_alone = starts or _NOT_A_CONTINUATION.match(line)
        if first and line and ((in_head and not starts) or first[-1].endswith("=") or not stands_alone):
            first.append(line)
            lines.append([])
        else:
            lines.append([line])
            if starts:
                first = lines[-1]
            elif line:
                first = None
            in_head = bool(_DEFINE_START.match(line)) or (in_head and not line)
        if line.endswith(("{", "}")):
            first, in_head = None, False
    return [" ".join(parts) for parts in lines]
