"""`port_source`: a whole text or file, for another GPU."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from flyviz.collector import collector_paused
from flyviz.files.reading import decoded, named_file, read_bytes
from flyviz.findings import FlyvizError
from flyviz.isa.statements import declared_target
from flyviz.patches.built_strings import with_built_strings
from flyviz.patches.compiled import Compiled
from flyviz.patches.constants import Porter
from flyviz.patches.hosts.base import Host
from flyviz.patches.hosts.c import CHost
from flyviz.patches.hosts.ir import LlvmHost, MlirHost
from flyviz.patches.hosts.python import PythonHost
from flyviz.patches.results import Change, Site, SourcePort
from flyviz.patches.sites import guarded, sites_in
from flyviz.patches.unified import Replacement, SourceText, applied
from flyviz.patches.uses import Constant, constants_in
from flyviz.scanners.scanning import scan
from flyviz.syntax import languages
from flyviz.syntax.acceptance import Acceptances
from flyviz.syntax.text import plain
from flyviz.targets import Target, target

_HOSTS = {"hip": CHost, "flydsl": PythonHost, "llvm": LlvmHost, "mlir": MlirHost}
_MAY_GIVE_A_SIZE = re.compile("make_buffer|create_buffer")
_SUFFIXES = {"asm": ".s", "hip": ".hip", "flydsl": ".py", "mlir": ".mlir", "llvm": ".ll", "dump": ".txt"}


def _read(path: Path) -> tuple[str, str]:
    """Its text, and why it cannot be patched if that is so."""
    data = read_bytes(path)
    if json.detect_encoding(data).startswith("utf-8"):
        return data.decode(errors="surrogateescape"), ""
    return decoded(data), "git takes a UTF-16 or UTF-32 file as binary, so it is not patched."


def _without_overlaps(sites: Iterable[Site]) -> Iterator[Site]:
    done = 0
    for site in sorted(sites, key=lambda site: site.edits[0][:2] if site.edits else site[:2]):
        if site.edits and site.edits[0].start < done:
            site = site.left("It lies within another change.")
        elif site.edits:
            done = site.edits[0].end
        yield site


def _change(site: Site, source: SourceText) -> Change:
    start, end, new = site.start, site.end, None
    if site.edits:
        start, end = min(start, site.edits[0].start), max(end, site.edits[0].end)
        new = applied(source.text[start:end], site.edits[:1], start)
    return Change(*source.place(site.start), source.text[start:end], new, site.kind, site.message, site.notes)


def _result(sites: Sequence[Site], host: Host, name: str) -> SourcePort:
    acceptances = Acceptances(host.text)
    changes, accepted = [], []
    edits: set[Replacement] = set()
    for site in sorted(_without_overlaps(sites), key=lambda site: site.start):
        change = _change(site, host.source)
        if acceptances.split([change.finding])[1]:
            accepted.append(change)
        else:
            changes.append(change)
            edits.update(site.edits)
    here, there = host.here.name, host.there.name
    return SourcePort(
        name, host.language, here, there, tuple(changes), tuple(accepted), host.source, tuple(sorted(edits))
    )


@collector_paused()
def _constants(host: Host) -> tuple[list[Constant], list[Constant]]:
    """As the old GPU reads them, and as the new one would. A size that only the new one cuts is among both."""

    def on(gpu: Target) -> list[Constant]:
        return constants_in(scan(f"{host.text}\n", gpu, language=host.language), host.source)

    old = on(host.here)
    if not old and not _MAY_GIVE_A_SIZE.search(host.text):  # as most files of a tree are
        return [], []
    new = [constant for constant in on(host.there) if host.is_encoded_anew(constant.start, constant.end)]
    starts = {constant.start for constant in old}
    for constant in new:
        if constant.size_faults and constant.start not in starts:
            old.append(constant._replace(size_faults=()))
    return sorted(old, key=attrgetter("start")), new


def port_source(
    source: str | os.PathLike[str],
    arch: str | Target | None,
    to: str | Target,
    *,
    language: str | None = None,
    compile: bool = False,
    call: str | None = None,
    arguments: Mapping[str, Any] | None = None,
    flags: str | Iterable[str] = (),
) -> SourcePort:
    """What must change for code written for `arch` to mean no less on `to`, and the patch that changes it.

    With `compile`, computed constants take the values that the compiler saw. That lowers the source for `arch`, with
    `lower`'s `call`, `arguments` and `flags`, and so runs FlyDSL and Triton with your rights.
    """
    if not compile and (call or arguments or flags):
        raise FlyvizError("call, arguments and flags are for the compiler: add compile=True (--compile).")
    path = named_file(source, languages.SUFFIXES)
    written, obstacle = _read(path) if path else (source, "")
    plain(written)  # refuses what is not text, or is past a limit
    original = SourceText(str(written))
    if plain(original.text) != original.text.replace("\xa0", " "):
        original = SourceText(plain(original.text))
        obstacle = "The file holds prompts, fences or colour codes, so it is not patched." if path else ""
    text = original.text

    here, there = target(arch) if arch else declared_target(text), target(to)
    if here is None:
        raise FlyvizError("The text names no target: give the architecture that it was written for.")
    language = language or (languages.of_file(path) if path else None)
    written_in = languages.named(language) if language else languages.recognise(text)
    compiled = None
    if compile:
        from flyviz.lowering.client import lower  # slow to load, and scanning alone never needs it

        compiled = Compiled(lower(path or text, here, call=call, arguments=arguments, flags=flags), original)

    host = _HOSTS.get(written_in, Host)(original, written_in, here, there)
    old, new = _constants(host)
    sites = list(sites_in(host, Porter(here, there, compiled, new), old))
    if compiled and isinstance(host, PythonHost):
        sites = with_built_strings(sites, host, compiled, partial(port_source, arch=here, to=there, language="asm"))
    sites = list(guarded(host, sites))
    if obstacle:
        sites = [site.left(obstacle) if site.edits else site for site in sites]
    return _result(sites, host, os.path.relpath(path) if path else f"kernel{_SUFFIXES[written_in]}")
