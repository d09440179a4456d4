"""Finds the encodings in MLIR and in LLVM IR."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from flyviz.encodings.catalogue import build, read
from flyviz.encodings.counters import WAITS, capacity, waits_on
from flyviz.encodings.tdm_builder import Padding, padding_fields
from flyviz.findings import Finding, FlyvizError
from flyviz.scanners.calls import Operand, arguments, in_call, magic_argument, scheduling_keywords, written
from flyviz.scanners.from_assembly import IMMEDIATE_CONSTRAINTS, in_inline_assembly
from flyviz.syntax.constants import Definition, Lookup, evaluate
from flyviz.syntax.dumps import in_words
from flyviz.syntax.mentions import Mention, Reading
from flyviz.syntax.modifier_calls import takes_modifiers
from flyviz.syntax.rocdl_modifiers import in_mlir_operation
from flyviz.syntax.text import blank
from flyviz.targets import Target

_LLVM_COMMENT = re.compile(r'("[^"\n]*")|;[^\n]*|^declare[^\n]*', re.M)
_LLVM = re.compile(r'@llvm\.amdgcn\.([\w.]+)\(|\basm [a-z ]*"([^"\n]*)"|(<[48] x i32> <i32[^>\n]*>)')
_CONSTRAINTS = re.compile(r', *"([^"\n]*)" *\(')
_MLIR_COMMENT = re.compile(r'("[^"\n]*")|//[^\n]*')
_MLIR = re.compile(
    r"%(?P<defined>[\w$.-]++)\s*+(?:=\s*(?:(?=\"?(?:llvm\.mlir|arith)\.constant(?:\"\(\) <?\{value =)?[ (]"
    r"(?P<constant>-?\w++)(?![.<])(?:\)?\s*:\s*i(?P<bits>\d{1,3})\b)?))?)"
    r"|(?P<brace>[{}])|(?P<isolated>\"?\b(?:func|llvm|gpu|tt)\.func\b\"?)|\^[\w$.-]+\((?P<block_arguments>[^()]*)"
    r'|"rocdl\.(?P<generic>[\w.]+)"(?:\(\) <(?=\{\w+ = (?P<property>-?\w+))|(?=\(%))'
    r"|\brocdl\.(?P<op>[\w.]+)(?P<operands>(?:(?!rocdl\.|amdgpu\.|llvm\.)[^\n:{}])*)"
    r'|call_intrinsic "llvm\.amdgcn\.(?P<intrinsic>[\w.]+)"\((?P<passed>[^)\n]*)\)'
    r'|inline_asm [^"\n]*"(?P<asm>[^"\n]*)"'
    r"|\"?amdgpu\.memory_counter_wait(?P<counts>\"\(\) <\{[^}\n]{0,200}\}>"
    r"|(?:\s+(?:load|store|ds|exp|tensor)\(\d{1,9}\))*)"
    r"|amdgpu\.sched_barrier allow = (?P<allowed>[\w|<> ]+)"
    r"|padShared\((?P<amount>%[\w$.-]+) every (?P<every>%[\w$.-]+)\)"
    r'|(?P<string>"[^"\n]*")'
)
_TRAFFIC = {"load": "load", "store": "store", "ds": "lds", "exp": "export", "tensor": "tensor"}
_COUNT = re.compile(rf"\b({'|'.join(_TRAFFIC)})(?:\(| = )(\d{{1,9}})")


def _operand(typed: str) -> str:
    """'i32 noundef -7937' without its type."""
    return typed.split()[-1].replace("%", "$")


def _typed(argument: str) -> Operand:
    return written(_operand(argument), "python", bits=32 if argument.startswith("i32 ") else None)


def _immediates(text: str, at: int) -> dict[str, int]:
    """The constant operands that follow an asm call's text. A result takes a number, but no argument."""
    if not (match := _CONSTRAINTS.match(text, at)):
        return {}
    inputs = [
        (n, constraint) for n, constraint in enumerate(match[1].split(",")) if not re.match(r"~|=(?!\*)", constraint)
    ]
    given = (_operand(argument.text) for argument in arguments(text, match.end(), vectors=True)[0])
    return {
        f"${number}": int(operand)
        for (number, constraint), operand in zip(inputs, given, strict=False)
        if constraint in IMMEDIATE_CONSTRAINTS and re.fullmatch(r"-?\d{1,20}", operand)
    }


def in_llvm(text: str, gpu: Target) -> Iterator[Mention]:
    text = _LLVM_COMMENT.sub(lambda token: token[1] or blank(token), text)
    for match in _LLVM.finditer(text):
        if match[2] is not None:
            yield from in_inline_assembly(text, *match.span(2), gpu, _immediates(text, match.end()))
        elif match[3] and not text[max(match.start() - 200, 0) : match.start()].rpartition("\n")[2].strip():
            yield from (mention.moved(match.start()) for mention in in_words(match[3], gpu))
        elif match[1]:
            given, end = arguments(text, match.end(), vectors=True)
            tensor = match[1].startswith("tensor.")
            for place, operand in enumerate(given[:4] if tensor or "buffer." in match[1] else []):
                if operand.text.startswith(("<4 x i32> <", "<8 x i32> <")) and (
                    tensor or place == ("store" in match[1])
                ):
                    kind = f"tdm_group{place}" if tensor else "buffer_rsrc"
                    yield from (m.moved(operand.start) for m in in_words(text[operand.start : operand.end], gpu, kind))
            yield from in_call(match[1], [_typed(argument.text) for argument in given], (match.start(), end), gpu)


def _asked(counts: dict[str, int], gpu: Target) -> dict[str, int]:
    """amdgpu.memory_counter_wait's counts, on the GPU's own counters. Kinds that share a counter add up."""
    limits: dict[str, int] = {}
    for word, count in counts.items():
        if not (counter := gpu.hardware.counters.get(_TRAFFIC[word])):
            raise FlyvizError(f"{gpu} has no counter for {word}(); drop it.")
        limits[counter] = limits.get(counter, 0) + count
    return limits


def _counter_wait(name: str, counts: dict[str, int], gpu: Target) -> Reading:
    limits = {counter: n for counter, n in _asked(counts, gpu).items() if waits_on(gpu)[counter].encoding == name}
    if name.startswith("s_wait_"):
        return Reading(read(name, *limits.values(), gpu))
    value = build(name, gpu, {counter: min(n, capacity(gpu, counter)) for counter, n in limits.items()})
    if over := [f"{counter}({n})" for counter, n in limits.items() if n >= capacity(gpu, counter)]:
        message = f"MLIR clamps {over[0]} to the field's maximum on {gpu}, which does not wait."
        return Reading(value, findings=(Finding("warning", "count-overflow", message),))
    if "vscnt" not in limits:
        return Reading(value)
    message = (
        f"MLIR emits vmcnt({counts.get('load', 0) + counts['store']}) and no store wait for this, though stores "
        f"count on vscnt on {gpu}. Wait for them with s_waitcnt_vscnt in inline assembly."
    )
    return Reading(value, findings=(Finding("warning", "store-wait-lost", message),))


def _in_counter_wait(match: re.Match[str], gpu: Target) -> Iterator[Mention]:
    counts = {word: int(count) for word, count in _COUNT.findall(match["counts"])}
    counters = [gpu.hardware.counters.get(_TRAFFIC[word]) for word in counts]
    names = {waits_on(gpu)[counter].encoding if counter else "" for counter in counters}
    for name in [""] if "" in names else [name for name in WAITS if name in names]:
        yield Mention(*match.span(), name, partial(_counter_wait, name, counts, gpu))


def _padding(amount: str, every: str, lookup: Lookup, gpu: Target) -> Reading:
    padding = Padding(evaluate(amount, "python", lookup), evaluate(every, "python", lookup), "dwords")
    return Reading(build("tdm_group1", gpu, padding_fields(padding, 4)), "padding only")


def _named_policy(flags: str, mode: str | None, gpu: Target) -> Reading:
    return Reading(build("cache_policy", gpu, mode=mode, fields=dict.fromkeys(flags.split("|"), 1)))


def _name(ssa: str) -> str:
    """As one token of an expression."""
    return ssa.replace("%", "$").replace("-", "$$") if ssa.startswith("%") else ssa


class _Constants:
    """The SSA values in scope that are constants. A name ends with its region, and may then be given to another."""

    def __init__(self) -> None:
        self._values: dict[str, Definition] = {}
        self._bits: dict[str, int | None] = {}
        self._regions: list[list[str]] = []
        self.lookup = self._values.get

    def operand(self, name: str) -> Operand:
        return written(name, "python", self.lookup, self._bits.get(name))

    def follow(self, match: re.Match[str]) -> None:
        if match["defined"]:
            self._values.pop(name := _name(f"%{match['defined']}"), None)
            if match["constant"]:
                self._values[name] = Definition(match["constant"])
                self._bits[name] = int(match["bits"]) if match["bits"] else None
                if self._regions:
                    self._regions[-1].append(name)
        elif match["block_arguments"] is not None:
            self._forget(map(_name, re.findall(r"%[\w$.-]+", match["block_arguments"])))
        elif match["brace"] == "{":
            self._regions.append([])
        elif match["brace"] and self._regions:
            self._forget(self._regions.pop())
        else:  # a function starts, or a region ends whose start was cut off
            self._values.clear()

    def _forget(self, names: Iterable[str]) -> None:
        for name in names:
            self._values.pop(name, None)


def in_mlir(text: str, gpu: Target) -> Iterator[Mention]:
    """Each mention must be read before the next is asked for, since functions reuse value names."""
    text = _MLIR_COMMENT.sub(lambda token: token[1] or blank(token), text)
    constants = _Constants()
    for match in _MLIR.finditer(text):
        span = match.start(), max(match.start() + len(match[0].rstrip()), match.end("property"))
        if match["defined"] or match["brace"] or match["isolated"] or match["block_arguments"] is not None:
            constants.follow(match)
        elif match["string"]:
            continue
        elif match["asm"] is not None:
            yield from in_inline_assembly(text, *match.span("asm"), gpu)
        elif match["counts"] is not None:
            yield from _in_counter_wait(match, gpu)
        elif match["allowed"]:
            yield Mention(*span, "sched_barrier", partial(scheduling_keywords, "sched_barrier", match["allowed"], gpu))
        elif match["amount"]:
            read_padding = partial(_padding, _name(match["amount"]), _name(match["every"]), constants.lookup, gpu)
            yield Mention(*span, "tdm_group1", read_padding)
        elif takes_modifiers(name := match["op"] or match["intrinsic"] or match["generic"]):
            yield from in_mlir_operation(name, text, match.start(), lambda ssa: constants.operand(_name(ssa)), gpu)
        elif magic := magic_argument(name):
            operands = re.sub(
                r"\bloc\(.*|\bid\s*=|cachepolicy", "", match["operands"] or match["passed"] or match["property"] or ""
            )
            given = [_name(operand.strip()) for operand in re.split(r",|\bwith\b", operands) if operand.strip()]
            if magic[0].startswith("sched_") and given and given[0][0].isalpha():
                yield Mention(*span, magic[0], partial(scheduling_keywords, magic[0], given[0], gpu))
            elif given and (flags := re.fullmatch(r"(?:gfx942|pre_gfx12)<([\w|]+)>", given[-1])):
                yield Mention(*span, magic[0], partial(_named_policy, flags[1], magic[2], gpu))
            else:
                yield from in_call(name, list(map(constants.operand, given)), span, gpu)
