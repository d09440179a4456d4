"""Just enough lexing to colour code. The patterns are valid in JavaScript too, which colours the editor with them."""

KINDS = ("comment", "string", "name", "operation", "number")
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_NUMBER = r"\b(?:0x[0-9a-fA-F]+|\d+(?:\.\d+)?)\b"
_LLVM_WORDS = "define declare call tail load store ret br getelementptr phi select icmp fcmp fence atomicrmw switch asm"
_PYTHON_WORDS = "def return import from as for in if elif else while with class lambda and or not None True False"
_CPP_WORDS = "auto bool const constexpr else extern float for if int return static struct template unsigned void while"


def _pattern(comment: str, name: str, operation: str, string: str = _STRING) -> str:
    return "|".join(f"({part})" for part in (comment, string, name, operation, _NUMBER))


def _words(words: str) -> str:
    return rf"\b(?:{words.replace(' ', '|')})\b"


PATTERNS = {
    "asm": _pattern(
        r";.*|//.*",
        r"\b[vsa](?:\d+\b|\[\d+:\d+\])|\b(?:vcc|exec|m0)\w*",
        r"\b(?:[sv]|ds|t?buffer|global|flat|scratch|tensor|image)_\w+",
    ),
    "mlir": _pattern(r"//.*", r"[%@^][\w$.#-]+", r"\b[a-z_]+\.[a-z][\w.]*"),
    "llvm": _pattern(r";.*", r"[%@][\w$.-]+", _words(_LLVM_WORDS)),
    "hip": _pattern(r"//.*|/\*.*?\*/", r"#\s*\w+|\b__\w+|\b(?:thread|block|grid)(?:Idx|Dim)\b", _words(_CPP_WORDS)),
    "flydsl": _pattern(r"#.*", r"@[\w.]+|\b(?:fx|flyc|fv)\.[\w.]+", _words(_PYTHON_WORDS), rf"{_STRING}|'[^'\n]*'"),
}
"""One group for each of KINDS."""
