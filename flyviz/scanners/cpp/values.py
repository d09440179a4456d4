"""The value that a name has at a place in a C++ file, where its binding there is certain."""

import re
from functools import cached_property, partial

from flyviz.scanners.cpp.declarators import BUILTIN_WORDS
from flyviz.scanners.cpp.lexing import token_tree
from flyviz.scanners.cpp.macro_effects import MacroEffects
from flyviz.scanners.cpp.outline import Outline
from flyviz.scanners.cpp.preprocessor import Preprocessor
from flyviz.scanners.cpp.scopes import Alias, Constant, Declaration, Enumeration, Enumerator, Scope
from flyviz.syntax.constants import C_TYPES, CAST, UNDECIDED, Definition, NotConstant, c_constant, evaluate

_MAX_DEPTH = 25  # of constants that are defined by others
_TRUTHS = {"true": Definition("1"), "false": Definition("0")}
_NAME = re.compile(r"(?:::)?[A-Za-z_]\w*(?:::\w+)*")


def _builtin_cast(words: tuple[str, ...]) -> str:
    if "bool" in words:
        return "!!"
    bits = next((bits for word, bits in (("char", 8), ("short", 16), ("long", 64)) if word in words), 32)
    return f"({'uint' if 'unsigned' in words else 'int'}{bits}_t)"


class Names:
    def __init__(self, code: str, preprocessor: Preprocessor) -> None:
        self._preprocessor, self._code = preprocessor, code
        self._values: dict[Declaration, Definition | None] = {}
        self._enumerations: dict[Enumeration, dict[str, Definition]] = {}
        self._macros = MacroEffects(preprocessor)
        self._depth = 0

    @cached_property
    def _live(self) -> str:
        return self._preprocessor.live(self._code)

    @cached_property
    def _outline(self) -> Outline | None:
        tokens = token_tree(self._live)
        if tokens is None or not self._preprocessor.has_whole_branches(self._live):
            return None
        outline = Outline(tokens, self._macros, self._preprocessor.certain_until)
        return None if self._macros.has_loose_brackets else outline

    def lookup(self, at: int, name: str) -> Definition | None:
        if not _NAME.fullmatch(name):
            return self._own_cast(None, at, name)
        body = self._preprocessor.body_at(at)
        if body is None:
            return self._meaning(None, at, name)
        # In a macro's body, a name means what it does wherever the macro is used. So it must have one meaning only.
        parts = name.split("::")
        if any(part in body.parameters for part in parts):
            return None
        if self._preprocessor.macro(name, at):
            return self._preprocessor.only_definition(name, at)
        declarations = self._outline.counts[parts[-1]] if self._outline else 0
        if name in self._preprocessor.history:
            return None if declarations else self._preprocessor.only_definition(name, at)
        if declarations > 1 or self._macros.may_declare(body.macro, parts[0]):
            return None
        return self._meaning(None, at, name)

    def _meaning(self, scope: Scope | None, at: int, name: str) -> Definition | None:
        if not _NAME.fullmatch(name):
            return self._own_cast(scope, at, name)
        if macro := self._preprocessor.macro(name, at) or _TRUTHS.get(name):
            return macro
        if self._outline is None or any(self._preprocessor.macro(part, at) for part in name.split("::")):
            return None
        return self._value((scope or self._outline.scope_at(at)).resolve(name, at), at)

    def _own_cast(self, scope: Scope | None, at: int, token: str) -> Definition | None:
        """For a cast to a name such as `index_t`, where the file gives that name a type of its own."""
        name = token.removeprefix(CAST)
        if name == token or name not in C_TYPES or name in BUILTIN_WORDS:
            return None
        if not self._outline or not (self._outline.counts[name] or self._preprocessor.macro(name, at)):
            return None
        cast = self._cast((name,), scope or self._outline.scope_at(at), at)
        return None if cast == f"({name})" else Definition(cast)

    def _value(self, declaration: Declaration | None, at: int) -> Definition | None:
        if declaration is None or declaration.meaning is None or self._depth > _MAX_DEPTH:
            return None
        if doubt := self._preprocessor.doubt(declaration.at, at):
            return doubt
        if declaration not in self._values:
            self._values[declaration] = None  # for one that refers to itself
            self._depth += 1
            try:
                self._values[declaration] = self._worked_out(declaration)
            except NotConstant:
                pass
            finally:
                self._depth -= 1
        return self._values[declaration]

    def _worked_out(self, declaration: Declaration) -> Definition | None:
        scope, at = declaration.scope, declaration.at
        match declaration.meaning:
            case Constant(first, words, (start, end)) if not self._preprocessor.has_directive(first, end):
                cast = self._cast(words, scope, at)
                return c_constant(f"{cast}({self._live[start:end]})", partial(self._meaning, scope, start))
            case Alias((path,)):
                return self._value(scope.resolve(path, at - 1), at)
            case Enumerator(enumeration, name):
                return self._members(enumeration, at).get(name)
        return None

    def _cast(self, words: tuple[str, ...], scope: Scope, at: int) -> str:
        """What converts a value to this type."""
        for _ in range(_MAX_DEPTH):
            words = tuple(word for word in words if word != "const")
            if words == ("auto",):
                return ""
            if words and BUILTIN_WORDS.issuperset(words):
                return _builtin_cast(words)
            if len(words) != 1 or self._preprocessor.macro(words[0], at):
                break
            standard = words[0].rpartition("::")[2]
            if standard in C_TYPES and self._outline and not self._outline.counts[standard]:
                return f"({standard})"
            declaration = scope.resolve(words[0], at)
            if not (declaration and isinstance(declaration.meaning, Alias)):
                break
            if self._preprocessor.doubt(declaration.at, at):
                break
            words, scope, at = declaration.meaning.words, declaration.scope, declaration.at - 1
            if len(words) == 1 and words[0] != standard and words[0].endswith(f"::{standard}") and standard in C_TYPES:
                return f"({standard})"  # `using std::size_t`
        raise NotConstant("its type is not known")

    def _members(self, enumeration: Enumeration, at: int) -> dict[str, Definition]:
        if enumeration in self._enumerations:
            return self._enumerations[enumeration]
        values = self._enumerations[enumeration] = {}
        cast = self._cast(enumeration.type, enumeration.scope, at) if enumeration.type else ""
        following, done = "0", None
        for name, *rest in filter(None, enumeration.members):
            if done is not None and self._preprocessor.has_directive(done, name.start):
                following = UNDECIDED
            done = rest[-1].end if rest else name.end
            written = self._live[rest[0].end : done] if rest and rest[0].text == "=" else following
            if (rest and rest[0].text != "=") or self._preprocessor.macro(name.text, name.start):
                written = UNDECIDED
            lookup = partial(self._in_enumeration, values, enumeration.scope, name.start)
            try:
                values[name.text] = c_constant(f"{cast}({written})", lookup)
                following = f"{values[name.text].body} + 1l"
            except NotConstant:
                following = UNDECIDED
        if not cast:
            cast = _smallest_cast([evaluate(value.body, "c") for value in values.values()])
            values.update({name: c_constant(cast + value.body) for name, value in values.items()})
        return values

    def _in_enumeration(self, values: dict[str, Definition], scope: Scope, at: int, name: str) -> Definition | None:
        if name in scope.names and not self._preprocessor.macro(name, at):
            return values.get(name)
        return self._meaning(scope, at, name)


def _smallest_cast(numbers: list[int]) -> str:
    """The type that an enum's values take in arithmetic."""
    for name in ("int32_t", "uint32_t", "int64_t"):
        bits, is_unsigned = C_TYPES[name]
        lowest = 0 if is_unsigned else -1 << bits - 1
        if all(lowest <= number < lowest + (1 << bits) for number in numbers):
            return f"({name})"
    return "(uint64_t)"
