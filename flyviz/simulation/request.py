"""The workgroup and the arguments that the user asks for, and how much running they may take."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from math import prod
from numbers import Integral, Real
from typing import Any, NamedTuple

from flyviz.bits import whole
from flyviz.findings import FlyvizError, listed, unknown_name
from flyviz.simulation.abi import MAX_ARGUMENT_BYTES, MAX_THREADS, Abi, Argument, Shape

MAX_IN_A_LISTING = 600_000  # instructions of all its runs, besides those that each kernel's length earns

Threads = int | Sequence[int] | None
Arguments = Mapping[Any, Any] | None


class Request(NamedTuple):
    threads: Shape | None = None
    arguments: Mapping[str | int, int | float] = {}  # by name, or by byte offset

    def bytes_for(self, abi: Abi) -> dict[int, bytes]:
        """The arguments that this kernel has, by offset."""
        given = ((_argument(abi, key), value) for key, value in self.arguments.items())
        return {argument.offset: _packed(argument, value) for argument, value in given if argument}

    def check_against(self, abis: Iterable[Abi]) -> None:
        every = list(abis)
        for key in self.arguments:
            if not any(_argument(abi, key) for abi in every):
                raise _no_such_argument(key, every)


class Budget:
    """Shared by the kernels of a listing."""

    def __init__(self) -> None:
        self.left = MAX_IN_A_LISTING


def _shape(threads: Threads) -> Shape | None:
    if threads is None:
        return None
    given = threads if isinstance(threads, tuple | list) else [threads]
    sizes = [whole("threads", size) for size in given]
    if not 1 <= len(sizes) <= 3 or min(sizes) < 1 or prod(sizes) > MAX_THREADS:
        raise FlyvizError(f"threads is a number or (x, y, z), from 1 to {MAX_THREADS:,} in all; not {threads!r:.60}.")
    x, y, z, *_ = *sizes, 1, 1
    return x, y, z


def _key(key: object) -> str | int:
    if isinstance(key, str) and not key[:1].isdigit():
        return key
    try:
        offset = int(key, 0) if isinstance(key, str) else whole("An argument's offset", key)
    except ValueError:
        raise FlyvizError(f"{key!r:.60} is neither an argument's name nor its byte offset.") from None
    if not 0 <= offset < MAX_ARGUMENT_BYTES:
        raise FlyvizError(f"An argument's byte offset is from 0 to {MAX_ARGUMENT_BYTES - 1:,}.")
    return offset


def _value(key: object, value: object) -> int | float:
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return float(value)
    raise FlyvizError(f"The argument {key!r:.60} must be a number, not {value!r:.60}.")


def request_of(threads: Threads, arguments: Arguments) -> Request:
    if arguments is not None and not isinstance(arguments, Mapping):
        raise FlyvizError('arguments maps names or byte offsets to numbers, such as {"K": 512} or {24: 512}.')
    return Request(_shape(threads), {_key(key): _value(key, value) for key, value in (arguments or {}).items()})


def _argument(abi: Abi, key: str | int) -> Argument | None:
    """An offset may also be that of a word in a structure, or of any word where the arguments are not listed."""
    for argument in abi.arguments:
        if key in (argument.name, argument.offset):
            return argument._replace(size=4) if argument.size > 8 else argument
    if isinstance(key, str) or key % 4:
        return None
    is_inside = any(argument.offset < key < argument.offset + argument.size for argument in abi.arguments)
    return Argument("", key, 4, "by_value") if is_inside or not abi.arguments else None


def _no_such_argument(key: str | int, abis: Sequence[Abi]) -> FlyvizError:
    plain = [argument for abi in abis for argument in abi.arguments if not argument.kind.startswith("hidden")]
    if isinstance(key, str) and (names := dict.fromkeys(argument.name for argument in plain if argument.name)):
        return unknown_name("argument", key, names)
    offsets = sorted({argument.offset for argument in plain})
    starts = f"The arguments start at {listed(offsets[:40])}" if offsets else "Give a multiple of 4"
    if isinstance(key, str):
        return FlyvizError(f"The code names no arguments, so give {key!r:.60} by its byte offset. {starts}.")
    return FlyvizError(f"No argument starts at byte {key}. {starts}.")


def _packed(argument: Argument, value: int | float) -> bytes:
    try:
        if isinstance(value, float):
            return struct.pack({2: "<e", 4: "<f", 8: "<d"}[argument.size], value)
        return value.to_bytes(argument.size, "little", signed=value < 0)
    except (OverflowError, KeyError):
        name = argument.name or f"at byte {argument.offset}"
        raise FlyvizError(f"The argument {name} has {argument.size} bytes; its value does not fit.") from None
