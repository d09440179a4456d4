"""Generated C++ in which a few names shadow each other in every way, judged by what clang passes to each call."""

import random
import re

import pytest
from oracles import run

import flyviz as fv

NAMES = ("A", "B", "C")
TYPES = ("int", "unsigned", "u32", "unsigned char", "signed char", "short", "u8", "auto", "long long", "bool", "Word")
PRELUDE = """using u32 = unsigned; typedef unsigned char u8; typedef u32 Word;
struct Pair { int x, y; }; template <class T, int N> struct Box {}; int unknown(); void use(int);
#define DECLARE(name, value) constexpr int name = value
#define DECLARE_A constexpr int A = 77
constexpr int A = 1001, B = 1002; enum { C = 1003 };
"""
USE = "__builtin_amdgcn_s_sleep"


class Program:
    """Each use is on a line of its own, and a line that clang refuses is one that a user could not have written."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.count = 0
        self.namespaces, self.classes = [], []

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def fill(self, template, **parts):
        name, other = self.chance.sample(NAMES, 2)
        number = self.chance.randrange(2, 900)
        value = self.chance.choice([number, number, f"{other} + {number}", f"({other} - 2000) / 7 + 900"])
        kind = self.chance.choice(TYPES)
        return template.format(N=name, O=other, V=value, L=number, T=kind, X=self.fresh("x"), **parts)

    def constant(self, prefix=""):
        return self.fill(
            self.chance.choice(
                [
                    prefix + "constexpr {T} {N} = {V};",
                    prefix + "{T} const {N} = {L};",
                    prefix + "const {T} {N}{{1}};",
                    prefix + "constexpr int {X} = 1 < 2, {N} = {V};",
                    "[[maybe_unused]] " + prefix + "constexpr decltype(1) {N} = {V};",
                    "enum {{ {X} = {V}, {N} }};",
                    "enum {X} : short {{ {N} = {V} }};",
                    "enum class {X} {{ {N} = {L} }};",
                    prefix + "DECLARE({N}, {L});",
                    prefix + "DECLARE_A;",
                    "#if 0\n" + prefix + "constexpr int {N} = {L};\n#endif",
                    "#ifdef FROM_THE_COMMAND_LINE\n" + prefix + "constexpr int {N} = {L};\n#endif",
                    "#ifndef FROM_THE_COMMAND_LINE\n" + prefix + "constexpr int {N} = {L};\n#endif",
                ]
            )
        )

    def use(self):
        name = self.chance.choice(NAMES)
        owner = self.chance.choice(
            ["", "", "", "", "::", *(f"{o}::" for o in self.namespaces[-1:] + self.classes[-1:])]
        )
        return f"\n{USE}({owner}{name});\n"

    def local(self, depth):
        body = self.block(depth - 1) if depth else self.use()
        namespace = self.chance.choice(self.namespaces or ["std"])
        templates = [
            "int {N} = unknown();", "u32 {X} = 0, {N};", "int ({N}) = unknown();", "auto [{N}, {X}] = Pair{{}};",
            "const int& {N} = unknown();", "const int {N} = unknown();", "Box<int, 2> {X}; volatile int {N}{{}};",
            "{{\n{body} }}", "for (int {N} = 0; {N} < 2; ++{N}) {{\n{body} }}", "for (u32 {N} = 0; ; ) {use}",
            "if (int {N} = unknown()) {{\n{body} }} else {{ {use} }}", "if (int {N} = unknown(); {N}) {use} else {use}",
            "if (unknown() & {N}) {{\n{body} }}", "while (Word {N}{{}}) {{\n{body} }}", "use(unknown() * {N});",
            "int {X}[2]; for (auto {N} : {X}) {{\n{body} }}", "[&](u32 {N}) {{\n{body} }}(1);",
            "auto {X} = [&, {N} = unknown()] {{\n{body} }}; {X}();",
            "use([&]<int {N}>() {{\n{body} return 0; }}.template operator()<{L}>());",
            "const char* {X} = \"}}\"; use('}}'); /* }} */ // }}\n", 'const char* {X} = R"x(\n}} " )x"; use(\'{{\');',
            "switch (unknown()) {{ case 1: {{\n{body} }} }}", "do {{\n{body} }} while (0);",
            "struct {{ int y; }} {X}; {use}",
            "using namespace {ns};", "using {ns}::{N};", "(void){N}; use({N});",
        ]  # fmt: skip
        return self.fill(self.chance.choice(templates), body=body, use=self.use(), ns=namespace)

    def block(self, depth):
        makers = [self.constant, self.use, self.use, lambda: self.local(depth)]
        statements = [self.chance.choice(makers)() for _ in range(self.chance.randint(1, 3))]
        # Each in a block of its own, since a scope may declare a name only once.
        return "\n{\n".join(statements) + self.use() + "".join("}" + self.use() for _ in statements[1:])

    def function(self):
        templates = [
            "void {X}() {{\n{body} }}", "void {X}(u32 {N}, Box<int, 1>) {{\n{body} }}",
            "void {X}(int {N}); void {X}g() {{\n{body} }}",
            "template <u32 {N} = 4> void {X}() {{\n{body} }} template void {X}<{L}>();",
            "auto {X}(const Word& {N} = 3) -> void {{\n{body} }}", 'extern "C" {{ void {X}() {{\n{body} }} }}',
        ]  # fmt: skip
        return self.fill(self.chance.choice(templates), body=self.block(2))

    def structure(self):
        name = self.fresh("S")
        base = f": public {self.chance.choice(self.classes)}" if self.classes and self.chance.random() < 0.6 else ""
        members = [
            self.constant("static "),
            self.fill(self.chance.choice(["int {N};", "const int {N} = {L};", "public:", "", ""])),
            f"__attribute__((used)) void inside() {{\n{self.block(1)} }}",
            self.fill(
                "int {X}; __attribute__((used)) {S}(int {N} = 0) : {X}{{1}} {{\n{body} }}", S=name, body=self.use()
            ),
            "void outside();",
        ]
        self.chance.shuffle(members)
        self.classes.append(name)
        body = "\n".join(members)
        return f"struct {name} {base} {{\n{body}\n}};\nvoid {name}::outside() {{\n{self.block(1)} }}"

    def namespace(self, depth):
        name, visible = self.fresh("n"), (len(self.namespaces), len(self.classes))
        opening = self.chance.choice([f"namespace {name}"] * 3 + [f"inline namespace {name}"])
        body = self.declarations(depth - 1)
        del self.namespaces[visible[0] :], self.classes[visible[1] :]
        self.namespaces.append(name)
        later = self.chance.choice([f"void {name}::later()", f"namespace {name} {{ void later()"])
        closing = "}" if later.startswith("namespace") else ""
        return f"{opening} {{\nvoid later();\n{body}\n}}\n{later} {{\n{self.block(0)} }} {closing}"

    def unnamed(self):
        return f"namespace {{\n{self.constant()}\n{self.function()}\n}}"

    def macro(self):
        return self.fill("#define {N} {L}\nvoid {X}() {{ {use} }}\n#undef {N}", use=self.use())

    def using(self):
        return f"using namespace {self.chance.choice(self.namespaces or ['std'])};"

    def declarations(self, depth):
        makers = [self.function, self.structure, self.macro, self.using, self.unnamed]
        if depth:
            makers += [lambda: self.namespace(depth)] * 3
        chosen = [self.constant, *self.chance.choices(makers, k=self.chance.randint(1, 3))]
        self.chance.shuffle(chosen)
        return "\n".join(make() for make in chosen)

    def text(self):
        return f"namespace std {{}}\nnamespace outer {{\n{self.namespace(2)}\n{self.function()}\n}}\n"


def passed_by_clang(programs):
    """For each program that compiles, what each line passes: a set of numbers, with None for a variable."""
    compiler = ("clang-22", "-xc++", "-std=c++20", "-w", "-ferror-limit=0", "-DFROM_THE_COMMAND_LINE", "-")

    def source(numbers):
        parts = (f'#line 1 "p{n}"\n' + programs[n].replace("outer", f"outer{n}") for n in numbers)
        return f"{PRELUDE}void probe(int, int, int);\n" + "".join(
            f"#undef {USE}\n#define {USE}(x) probe({n}, __LINE__, x)\n{part}"
            for n, part in zip(numbers, parts, strict=True)
        )

    def check():
        return run(*compiler, "-fsyntax-only", text=source(range(len(programs))))

    for number, line in re.findall(r"^p(\d+):(\d+):\d+: error", check().stderr, re.M):
        lines = programs[int(number)].split("\n")
        if lines[int(line) - 1].startswith(USE):  # of a name that is ambiguous, or is not there
            lines[int(line) - 1] = ";"
            programs[int(number)] = "\n".join(lines)
    checked = check()
    refused = {int(n) for n in re.findall(r"^p(\d+):\d+:\d+: error", checked.stderr, re.M)}
    numbers = [n for n in range(len(programs)) if n not in refused]
    built = run(*compiler, "-S", "-emit-llvm", "-o-", text=source(numbers))
    assert not built.returncode, built.stderr
    passed = {n: {} for n in numbers}
    for n, line, value in re.findall(
        r"probe\w*\(i32 noundef (\d+), i32 noundef (\d+), i32 noundef (\S+)\)", built.stdout
    ):
        passed[int(n)].setdefault(int(line), set()).add(None if value[0] == "%" else int(value))
    return passed


@pytest.mark.parametrize("seed", [0, 5])
def test_a_value_is_clangs_or_unknown(seed):
    programs = [Program(seed * 1000 + n).text() for n in range(250)]
    constant = known = 0
    for number, lines in passed_by_clang(programs).items():
        for use in fv.scan(PRELUDE + programs[number], "gfx942", language="hip"):
            passed = lines.get(use.line - PRELUDE.count("\n"))
            if passed and use.value is not None:
                assert {value if value is None else value & 0xFFFF for value in passed} == {int(use.value)}, (
                    f"line {use.line} of\n{PRELUDE}{programs[number]}"
                )
                known += 1
            constant += bool(passed and None not in passed)
    assert constant > 1000 and known > 0.7 * constant
