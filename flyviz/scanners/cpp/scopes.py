"""C++'s scopes, and its rules for finding a name in them. Where the file alone cannot tell, nothing is found."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from flyviz.scanners.cpp.lexing import Token

MAX_SEARCHED = 50  # bases, or namespaces that `using` brings in


class Constant(NamedTuple):
    start: int  # of its statement
    type: tuple[str, ...]
    initializer: tuple[int, int]


class Alias(NamedTuple):
    """`using a::b`, `namespace a = b`, or another name for a type."""

    words: tuple[str, ...]


@dataclass(eq=False)
class Enumeration:
    type: tuple[str, ...]  # empty where the values choose it
    members: list[list[Token]]
    scope: "Scope"


class Enumerator(NamedTuple):
    enumeration: Enumeration
    name: str


@dataclass(eq=False)
class Declaration:
    """`meaning` is None for a variable, a parameter, a template and whatever else only hides its name."""

    at: int
    scope: "Scope"
    meaning: "Constant | Alias | Enumerator | Scope | None" = None


@dataclass(eq=False)
class Scope:
    kind: Literal["namespace", "class", "block", "head"]
    """A head holds a statement's parameters, round its body."""

    outer: "Scope | None" = None
    names: dict[str, list[Declaration]] = field(default_factory=dict)
    bases: list["Scope"] = field(default_factory=list)
    nominated: list[tuple[int, "Scope"]] = field(default_factory=list)  # by `using namespace`, and where
    is_inline: bool = False
    opaque_from: int | None = None  # from here on it may hold any name

    def declare(self, name: Token, meaning: "Constant | Alias | Enumerator | Scope | None" = None) -> None:
        declarations = self.names.setdefault(name.text, [])
        if len(declarations) < 2:  # two are enough to leave the name in doubt
            declarations.append(Declaration(name.start, self, meaning))

    def use(self, namespace: "Scope", at: int) -> None:
        if len(self.nominated) < MAX_SEARCHED:
            self.nominated.append((at, namespace))
        else:
            self.make_opaque(at)

    def make_opaque(self, at: int) -> None:
        if self.opaque_from is None or at < self.opaque_from:
            self.opaque_from = at

    def chain(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def own(self, name: str, at: int, is_complete: bool = False) -> list[Declaration]:
        """A class is complete in its functions' bodies, which see the members further down."""
        declarations = self.names.get(name, [])
        earlier = [declaration for declaration in declarations if declaration.at <= at]
        if self.kind == "class" and is_complete:
            earlier = declarations
        elif self.kind == "class" and earlier != declarations:
            return [_DOUBT]
        if not earlier and self.opaque_from is not None and (self.opaque_from <= at or self.kind == "class"):
            return [_DOUBT]
        return earlier

    def member(self, name: str, at: int, is_complete: bool = False) -> list[Declaration]:
        """Its own, or else those of its bases or of the namespaces that it uses."""
        declarations: list[Declaration] = []
        pending, seen = [self], {self}
        while pending:
            scope = pending.pop()
            if own := scope.own(name, at, is_complete):
                declarations += own
                continue
            others = [other for other in (*scope.bases, *scope.used(at)) if other not in seen]
            pending += others
            seen.update(others)
            if len(seen) > MAX_SEARCHED:
                return [_DOUBT]
        return declarations

    def used(self, at: int) -> list["Scope"]:
        return [namespace for since, namespace in self.nominated if since <= at]

    def find(self, name: str, at: int) -> list[Declaration]:
        """A used namespace's names count as declared in the innermost namespace that holds both it and the `using`."""
        is_complete = False
        used: list[Scope] = []
        for scope in self.chain():
            declarations = scope.member(name, at, is_complete) if scope.kind == "class" else scope.own(name, at)
            pending = scope.used(at)
            while pending and len(used) <= MAX_SEARCHED:
                if (namespace := pending.pop()) not in used:
                    used.append(namespace)
                    pending += namespace.used(at)
            if pending:
                return [_DOUBT]
            if scope.kind == "namespace":
                for namespace in used:
                    if namespace is not scope and scope in namespace.chain():
                        declarations = [*declarations, *namespace.own(name, at)]
            if declarations:
                return declarations
            is_complete = is_complete or scope.kind == "block"
        return []

    def resolve(self, path: str, at: int, depth: int = 0) -> Declaration | None:
        """The one declaration of a name such as `a::b`."""
        first, *rest = path.split("::")
        outermost = list(self.chain())[-1]
        declarations = self.find(first, at) if first else outermost.member(rest.pop(0), at)
        for name in rest:
            owner = as_scope(declarations[0], depth) if len(declarations) == 1 else None
            declarations = owner.member(name, at) if owner else []
        return declarations[0] if len(declarations) == 1 else None


def as_scope(declaration: Declaration | None, depth: int = 0) -> Scope | None:
    """The class or namespace that is declared, through any aliases."""
    while declaration and isinstance(declaration.meaning, Alias) and len(declaration.meaning.words) == 1 and depth < 4:
        depth += 1
        declaration = declaration.scope.resolve(declaration.meaning.words[0], declaration.at - 1, depth)
    return declaration.meaning if declaration and isinstance(declaration.meaning, Scope) else None


_DOUBT = Declaration(0, Scope("block"))
