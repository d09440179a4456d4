"""What a kernel expects of its launch, from its metadata and its descriptor. The rules are LLVM's AMDGPUUsage."""

from collections.abc import Mapping, Sized
from typing import Any, Literal, NamedTuple

from flyviz.isa.program import Kernel, Program

Shape = tuple[int, int, int]
ShapeSource = Literal["given", "metadata", "fitted", "guessed", "fragment"]
MAX_THREADS = 1024
MAX_ARGUMENT_BYTES = 1 << 16

_USER_SGPRS = {  # in order, with their lengths
    "private_segment_buffer": 4,
    "dispatch_ptr": 2,
    "queue_ptr": 2,
    "kernarg_segment_ptr": 2,
    "dispatch_id": 2,
    "flat_scratch_init": 2,
    "private_segment_size": 1,
}
_MOST_USER_SGPRS = 32
_FALLBACK_INSTRUCTIONS = 64


class Argument(NamedTuple):
    name: str
    offset: int
    size: int
    kind: str


class Abi(NamedTuple):
    """The defaults are those of a pasted fragment."""

    entry: int  # the place at which waves start
    is_declared: bool = False
    arguments: tuple[Argument, ...] = ()
    user_sgprs: Mapping[str, int] = {}
    preloaded: Mapping[int, int] = {}  # by SGPR: the offset of the argument word that it starts with
    workgroup_ids: tuple[int, ...] = ()  # their SGPRs
    axes: int = 1  # of the thread ids that it asks for
    required_threads: Shape | None = None
    most_threads: int | None = None
    lds_size: int = 0  # without what the launch adds, unless that is known
    has_dynamic_lds: bool = False

    def argument_pointer(self, given: Sized) -> int | None:
        """Its first SGPR. A fragment that is given arguments is taken to have it in s[0:1]."""
        if self.is_declared:
            return self.user_sgprs.get("kernarg_segment_ptr")
        return 0 if given else None

    @property
    def authors_limit(self) -> int | None:
        """A limit on threads below the hardware's. Whoever set it most likely launches just that many."""
        return self.most_threads if self.most_threads != MAX_THREADS else None

    @property
    def fixed_lds(self) -> int | None:
        """All the LDS that the kernel has, as far as the metadata shows."""
        return self.lds_size if self.lds_size and not self.has_dynamic_lds else None


def _number(given: Any, limit: int) -> int | None:
    return given if isinstance(given, int) and 0 <= given <= limit else None


def _arguments(notes: Mapping[str, Any]) -> tuple[Argument, ...]:
    listed = notes.get("args")
    if not isinstance(listed, list):
        return ()
    arguments = []
    for item in listed:
        if isinstance(item, dict):
            offset, size = (_number(item.get(key), MAX_ARGUMENT_BYTES) for key in ("offset", "size"))
            if offset is not None and size:
                arguments.append(Argument(str(item.get("name", "")), offset, size, str(item.get("value_kind"))))
    return tuple(arguments)


def _required_threads(notes: Mapping[str, Any]) -> Shape | None:
    match notes.get("reqd_workgroup_size"):
        case [int(x), int(y), int(z)] if min(x, y, z) > 0 and x * y * z <= MAX_THREADS:
            return x, y, z
    return None


def _past_the_fallback(program: Program, kernel: Kernel) -> int:
    """A kernel with preloaded arguments may open with code that loads them, for firmware that does not."""
    block = program.block_at(kernel.start)
    *body, last = program.listing.instructions[block.start : block.stop]
    loads = any(instruction.opcode.unit == "smem" for instruction in body)
    is_fallback = last.control == "branch" and loads and len(body) < _FALLBACK_INSTRUCTIONS
    return block.stop if is_fallback and block.stop < kernel.stop else kernel.start


def abi_of(program: Program, kernel: Kernel) -> Abi:
    abi, added = _declared(program, kernel), program.listing.dynamic_lds.get(kernel.name)
    return abi if added is None else abi._replace(lds_size=abi.lds_size + added, has_dynamic_lds=False)


def _declared(program: Program, kernel: Kernel) -> Abi:
    notes, settings = program.metadata_of(kernel), program.listing.metadata.descriptors.get(kernel.name)
    arguments = _arguments(notes)
    abi = Abi(
        kernel.start,
        arguments=arguments,
        required_threads=_required_threads(notes),
        most_threads=_number(notes.get("max_flat_workgroup_size"), MAX_THREADS),
        lds_size=_number(notes.get("group_segment_fixed_size"), 1 << 32) or 0,
        has_dynamic_lds=any("dynamic_" in argument.kind for argument in arguments),
    )
    if settings is None:
        return abi
    user_sgprs, count = {}, 0
    for name, length in _USER_SGPRS.items():
        if settings.get(f"user_sgpr_{name}"):
            user_sgprs[name] = count
            count += length
    skipped = settings.get("user_sgpr_kernarg_preload_offset", 0)
    length = min(settings.get("user_sgpr_kernarg_preload_length", 0), _MOST_USER_SGPRS)
    first_id = min(settings.get("user_sgpr_count", count + length), _MOST_USER_SGPRS)
    ids = sum(1 for axis in "xyz" if settings.get(f"system_sgpr_workgroup_id_{axis}", axis == "x"))
    return abi._replace(
        entry=_past_the_fallback(program, kernel) if length else kernel.start,
        is_declared=True,
        user_sgprs=user_sgprs,
        preloaded={count + word: 4 * (skipped + word) for word in range(length)},
        workgroup_ids=tuple(range(first_id, first_id + ids)),
        axes=1 + min(settings.get("system_vgpr_workitem_id", 0), 2),
        lds_size=settings.get("group_segment_fixed_size", abi.lds_size),
    )
