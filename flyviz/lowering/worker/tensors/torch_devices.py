"""Makes `torch.cuda` describe the GPU that is compiled for, and never touch one that is there."""

from contextlib import nullcontext
from types import SimpleNamespace
from typing import Any

from flyviz.targets import target

ADDRESS = 1 << 32
"""Where every tensor's storage starts: aligned, as a GPU's allocator gives it."""

# A target names no product, so the sizes that differ among its products are an MI300X's.
_properties = SimpleNamespace(multi_processor_count=304, total_memory=192 << 30, max_threads_per_block=1024)


class Stream(nullcontext[None]):
    """An event too: neither has anything to wait for."""

    cuda_stream = 0

    def __init__(self, *_: Any, **__: Any) -> None:
        super().__init__()

    def _nothing(self, *_: Any, **__: Any) -> None:
        return None

    def elapsed_time(self, _: Any) -> float:
        return 1.0

    synchronize = wait_stream = wait_event = record = record_event = wait = _nothing


def _always(value: Any) -> Any:
    """A new function each time: torch's compiler refuses one that goes by two names."""
    return lambda *_, **__: value


def choose(arch: str) -> None:
    digits = arch.removeprefix("gfx")
    vars(_properties).update(
        name=arch, gcnArchName=arch, warp_size=target(arch).wave_size, major=int(digits[:-2]), minor=int(digits[-2], 16)
    )


def pretend(torch: Any) -> None:
    idle = ("init", "_lazy_init", "synchronize", "set_device", "empty_cache", "manual_seed", "manual_seed_all")
    vars(torch.cuda).update(
        dict.fromkeys(("Stream", "ExternalStream", "Event"), Stream),
        **{name: _always(Stream()) for name in ("current_stream", "default_stream", "stream", "device")},
        **{name: _always(None) for name in idle},
        is_available=_always(True),
        is_current_stream_capturing=_always(False),
        device_count=_always(1),
        current_device=_always(0),
        get_device_properties=_always(_properties),
        get_device_name=lambda *_: _properties.name,
        get_device_capability=lambda *_: (_properties.major, _properties.minor),
    )
    torch.version.hip = torch.version.hip or "7.0.0"
    torch.set_default_device = _always(None)
    # Results are never computed. These let a script get past its checks, to its next launch.
    torch.allclose, torch.equal = _always(True), _always(True)
    torch.testing.assert_close = _always(None)
