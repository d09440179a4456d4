"""Porting image and sampler descriptors, where that is certain."""

from flyviz.bits import Value
from flyviz.encodings.families import ENCODINGS
from flyviz.encodings.porting.fields import port_by_name
from flyviz.encodings.porting.ported import Ported
from flyviz.findings import FlyvizError, listed
from flyviz.generations import GFX9
from flyviz.targets import Target


def port_image(value: Value, here: Target, there: Target) -> Ported:
    ENCODINGS[value.encoding].layout(there)  # refuses a GPU with no images
    raise FlyvizError(
        f"An image's tiling, pitch and compression are chosen for its GPU, so no descriptor reads the same memory "
        f"alike on {there}. Have the runtime create the image there."
    )


def port_sampler(value: Value, here: Target, there: Target) -> Ported:
    layout = ENCODINGS[value.encoding].layout(there)
    if (here.generation in GFX9) != (there.generation in GFX9):
        raise FlyvizError(
            f"Filtering on gfx9 depends on compat_mode and filter_prec_fix, which no source maps to later GPUs. Have "
            f"the runtime create the sampler on {there}."
        )
    lost = [name for name, raw in value.fields.items() if raw and (name not in layout or raw > layout[name].max)]
    if lost:
        raise FlyvizError(f"A sampler on {there} cannot hold this one's {listed(lost)}.")
    return port_by_name(value, here, there)
