"""Where a file of assembly or IR names the GPU that it is for."""

import re
from collections.abc import Iterator

from flyviz.patches.hosts.base import Host
from flyviz.patches.results import Site
from flyviz.patches.unified import Replacement

_TARGET = r"(gfx[\w-]+(?::\w+[+-])*)"
_NAMES = {
    "asm": rf"""^[ \t]*(?:\.amdgcn_target|amdhsa\.target:)[ \t]*["']?amdgcn-\w*-\w*-\w*-{_TARGET}""",
    "llvm": rf'"target-cpu"="{_TARGET}',
    "mlir": rf'\b(?:chip|target_cpu) = "{_TARGET}',
}
_BY_HAND = {
    "asm": (r"^[ \t]*(\.amdhsa_kernel\b.*)", "A kernel descriptor has other directives and register counts on {}."),
    "llvm": (r'("target-features"="\+[^"]*")', "These are the old GPU's features: drop them, and {} takes its own."),
}


def target_sites(host: Host) -> Iterator[Site]:
    there = host.there
    if host.language in _NAMES:
        for name in re.finditer(_NAMES[host.language], host.text, re.M):
            if name[1].partition(":")[0] != there.name:
                edit = Replacement(*name.span(1), there.name)
                yield Site(*name.span(1), "port", f"This names the GPU: write `{there}`.", (edit,))
    if host.language in _BY_HAND and host.here.generation is not there.generation:
        pattern, message = _BY_HAND[host.language]
        for place in re.finditer(pattern, host.text, re.M):
            yield Site(*place.span(1), "port", message.format(there))
