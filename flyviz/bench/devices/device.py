"""What a study needs of a device."""

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from flyviz.bench.probes.chase import Chase

if TYPE_CHECKING:  # the HIP worker imports this file, and should start quickly
    from flyviz.bench.results.study import Provenance
    from flyviz.targets import Target


class Launch(NamedTuple):
    code: str  # the kernel's assembly
    chase: Chase
    cursors: list[int]  # the first words of the out buffer
    out_words: int
    rounds: int
    warm_hops: int
    lanes: int


class LoadedKernel(NamedTuple):
    handle: int  # in the HIP worker
    places: list[tuple[int, int]]  # each argument's offset and size, from the code object's metadata


class Dispatch(NamedTuple):
    """A launch of what the HIP worker already holds."""

    kernel: LoadedKernel
    rounds: int
    lanes: int
    workgroups: int = 1
    lds_bytes: int = 0
    buffer: int | None = None  # the chase's handle
    warm_hops: int = 0


class Device(Protocol):
    provenance: "Provenance"
    gpu: "Target"
    about: dict[str, Any]
    versions: dict[str, str]
    free_bytes: int
    wall_clock_khz: int  # 0 where unknown
    most_lines: int  # of a buffer, that the chase needs to visit
    is_noisy: bool  # if not, a second launch would only repeat the first

    def warm_hops(self, lines: int) -> int: ...

    def prepare(self, code: str, chase: Chase) -> dict[str, Any]:
        """Gets ready for a point, and returns what its row should record of that."""

    def run(self, launch: Launch) -> NDArray[np.uint32]:
        """The out buffer, once the kernel has ended."""

    def release(self, chase: Chase) -> None:
        """Frees a buffer that no later point needs."""

    def close(self) -> None: ...
