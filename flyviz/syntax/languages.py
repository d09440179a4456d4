"""Tells the languages apart, by a file's name or by what the text holds."""

import os
import re
from typing import Literal

from flyviz.findings import unknown_name

Language = Literal["asm", "hip", "flydsl", "mlir", "llvm", "dump"]

SUFFIXES: dict[str, Language] = {
    **dict.fromkeys(
        (".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hh", ".hpp", ".hip", ".cl", ".inl", ".hxx"), "hip"
    ),
    **dict.fromkeys((".s", ".asm", ".inc", ".amdgcn", ".rocmasm"), "asm"),
    ".py": "flydsl",
    ".mlir": "mlir",
    ".ll": "llvm",
    ".llir": "llvm",
}
_NAMES: dict[str, Language] = {
    **{"asm": "asm", "assembly": "asm", "isa": "asm", "hip": "hip", "c": "hip", "c++": "hip", "cpp": "hip"},
    **{"flydsl": "flydsl", "python": "flydsl", "mlir": "mlir", "rocdl": "mlir", "dump": "dump"},
    **{"llvm": "llvm", "llvm ir": "llvm", "llvm-ir": "llvm", "llvmir": "llvm", "ll": "llvm"},
}
_DIALECTS = "rocdl|amdgpu|gpu|func|llvm|arith|memref|vector|scf|affine|math|cf|builtin|fly"
# The first line of code that matches decides; comments are skipped, since they quote other languages.
_SIGNS: tuple[tuple[Language, str], ...] = (
    ("hip", r".*?(?:amdgcn_\w+\s*\(|__(?:global|device)__|\bconstexpr |\b_*asm_*\s*(?:_*volatile|inline|\())"),
    ("llvm", r"(?:define|declare) |target (?:triple|data)|source_filename|@[\w.]+ = "),
    ("llvm", r"(?:%[\w.]+ = )?(?:tail )?call (?!@)|<\d x i32>"),
    ("flydsl", r"(?:from [\w.]+ )?import \w|@fly|def \w+\("),
    ("flydsl", r"(?:if [^:]*: *)?(?:[\w., ]+= *)?(?:(?:\w+\.)*(?:rocdl|fx|buffer_ops|llvm)\.\w+|s_wait\w+)\("),
    ("mlir", rf"(?:%[\w$.:, %-]+= *)?\"?(?:{_DIALECTS})\.[a-z]|module\b|[#!][\w.]+ = "),
    ("llvm", r".*?@llvm\.amdgcn\."),
    ("asm", r"(?:\S+:\s*)?(?:[sv]_|ds_|buffer_|global_|flat_|\.(?:text|amd|glob))(?![^\n]*[;{]\s*$)"),
)
_FIRST_SIGN = re.compile(
    r"^[ \t]*+(?!//|;|# |/?\*)(?:" + "|".join(f"(?P<{name}{n}>{sign})" for n, (name, sign) in enumerate(_SIGNS)) + ")",
    re.M,
)
_DUMP = re.compile(r"(?:[\s\d,.:;=<>{}\[\]$-]|[a-fsvxu])++", re.I)


def named(language: str) -> Language:
    if (key := str(language).lower()) not in _NAMES:
        raise unknown_name("language", language, dict.fromkeys(_NAMES.values()))
    return _NAMES[key]


def of_file(path: str | os.PathLike[str]) -> Language | None:
    return SUFFIXES.get(os.path.splitext(path)[1].lower())


def recognise(text: str) -> Language:
    if match := _FIRST_SIGN.search(text):
        return named(str(match.lastgroup).rstrip("0123456789"))
    if _DUMP.fullmatch(text):
        return "dump"
    return "hip" if re.search(r"\};|^ *# *(?:define|include|if|pragma)", text, re.M) else "asm"
