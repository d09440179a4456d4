"""Constant expressions, judged by each language's own implementation."""

import random
import re
import subprocess

import pytest
from oracles import llvm_mc, run

from flyviz.syntax.constants import NotConstant, evaluate


def expressions(literals, operators, count=300):
    chance = random.Random(7)

    def one(depth):
        if not depth:
            return chance.choice(literals)
        symbol, left = chance.choice(operators), chance.choice(["{}", "({})", "~({})", "-({})"]).format(one(depth - 1))
        if symbol in ("<<", ">>", "/", "//", "%"):
            return f"({left} {symbol} {chance.randint(1, 7)})"
        return f"{left} {symbol} {one(depth - 1)}"

    return [one(chance.randint(1, 3)) for _ in range(count)]


def test_c(tmp_path):
    literals = [
        "3",
        "017",
        "0x7f",
        "0xC07Fu",
        "0b101",
        "0xffffffff",
        "5ul",
        "(unsigned)9",
        "(uint16_t)70000",
        "(1 ? 2 : 3)",
    ]
    texts = expressions(literals, ["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "<", "==", "&&", "||"])
    prints = "".join(f'printf("%llu\\n", (unsigned long long)({text}));' for text in texts)
    source = f"#include <stdint.h>\n#include <stdio.h>\nint main() {{ {prints} }}"
    run("cc", "-w", "-fwrapv", "-xc", "-", "-o", tmp_path / "a", text=source)
    assert [str(evaluate(text, "c") % (1 << 64)) for text in texts] == subprocess.check_output(
        tmp_path / "a", text=True
    ).split()


def test_assembler():
    texts = [
        "1+2<<4",
        *expressions(
            ["3", "017", "0x7f", "0b101"], ["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "<", "==", "&&", "||"]
        ),
    ]
    printed = re.findall(r"\.quad\s+(\S+)", llvm_mc("gfx942", text="".join(f".quad {text}\n" for text in texts)).stdout)
    assert [evaluate(text, "asm") for text in texts] == list(map(int, printed))


def test_python():
    texts = [
        "-2**2",
        "2**3**2",
        *expressions(["3", "0o17", "0x7f", "1_000"], ["+", "-", "*", "//", "%", "<<", ">>", "&", "|", "^"]),
    ]
    assert [evaluate(text, "python") for text in texts] == list(map(eval, texts))


@pytest.mark.parametrize("text", ["n + 1", "f(2)", "1 / 0", "1.5", "__import__('os').getpid()", "", "3 4", "1 << 40"])
def test_what_is_not_constant_is_never_guessed(text):
    with pytest.raises(NotConstant):
        evaluate(text, "c")
