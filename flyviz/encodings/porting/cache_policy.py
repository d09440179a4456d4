"""Porting a cache policy: its bits are read as a scope and two flags, and those are written in the other GPU's bits."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from flyviz.bits import Layout, Value
from flyviz.encodings.cache import COMPILER_ONLY, Scope, scope_bits, scope_of
from flyviz.encodings.catalogue import build
from flyviz.encodings.families import ENCODINGS
from flyviz.encodings.porting.ported import Context, Ported
from flyviz.findings import Finding
from flyviz.generations import RDNA3
from flyviz.targets import Target

# gfx12's temporal hint, `th`, is an enum on a load or a store, and flags on an atomic.
_TH_NON_TEMPORAL = 1
_TH_ATOMIC_RETURN, _TH_ATOMIC_NON_TEMPORAL = 1, 2
_SAME_EVERYWHERE = (*COMPILER_ONLY, "nv")


class _Policy(NamedTuple):
    is_atomic: bool
    scope: Scope
    is_non_temporal: bool
    returns: bool = False  # an atomic gives back the old value


def port_policy(value: Value, here: Target, there: Target, context: Context) -> Ported:
    layout = ENCODINGS[value.encoding].layout(there, value.mode)
    policy = _read_atomic(value, here) if value.mode == "atomic" else _read_load_or_store(value, here)
    findings = [_how_it_was_read(policy, value.mode)]
    if _atomics_have_scope(layout) and not _atomics_have_scope(value.layout):
        if policy.is_atomic or (value.mode == "store" and context.may_be_atomic_store):
            findings += _unknown_scope(policy, layout, here)
            policy = policy._replace(scope=Scope.SYSTEM)
        elif value.mode != "load" and policy.scope is not Scope.SYSTEM:
            message = (
                f"On {here} an atomic store has the same bits as a plain one. If this is one, use `{_widest(layout)}`."
            )
            findings.append(Finding("note", "scope-unknown", message))
    fields = {name: value[name] for name in _SAME_EVERYWHERE if name in value.layout and name in layout}
    fields |= (
        _atomic_fields(policy, layout, there) if policy.is_atomic else _load_or_store_fields(policy, layout, there)
    )
    if "th" in value.layout and "th" in layout:
        fields["th"] = value["th"]
    elif _has_finer_hint(value, here):
        message = f"{there} has no match for this temporal hint, which affects only speed."
        findings.append(Finding("warning", "dropped", message))
    return Ported([build(value.encoding, there, fields, value.mode)], findings)


def _non_temporal_field(layout: Layout) -> str:
    """Before gfx12, where it is one bit."""
    return "nt" if "nt" in layout else "slc"


def _return_field(layout: Layout) -> str:
    """Before gfx12, where it is one bit."""
    return "sc0" if "sc0" in layout else "glc"


def _read_load_or_store(value: Value, gpu: Target) -> _Policy:
    if "th" in value.layout:
        is_non_temporal = value["th"] == _TH_NON_TEMPORAL
    else:
        is_non_temporal = bool(value[_non_temporal_field(value.layout)])
    return _Policy(is_atomic=False, scope=scope_of(value, gpu), is_non_temporal=is_non_temporal)


def _read_atomic(value: Value, gpu: Target) -> _Policy:
    if "th" in value.layout:
        scope = scope_of(value, gpu)
        is_non_temporal = value["th"] & _TH_ATOMIC_NON_TEMPORAL
        returns = value["th"] & _TH_ATOMIC_RETURN
    else:
        # Before gfx942 an atomic has the same bits at every scope, so it may have been meant for the widest.
        scope = Scope.DEVICE if value.fields.get("sc1") == 0 else Scope.SYSTEM
        is_non_temporal = value[_non_temporal_field(value.layout)]
        returns = value[_return_field(value.layout)]
    return _Policy(is_atomic=True, scope=scope, is_non_temporal=bool(is_non_temporal), returns=bool(returns))


def _load_or_store_fields(policy: _Policy, layout: Layout, gpu: Target) -> Mapping[str, int]:
    fields = dict(scope_bits(gpu)[policy.scope])
    if policy.is_non_temporal:
        fields |= {"th": _TH_NON_TEMPORAL} if "th" in layout else {_non_temporal_field(layout): 1}
    return fields


def _atomic_fields(policy: _Policy, layout: Layout, gpu: Target) -> Mapping[str, int]:
    if "th" in layout:
        hint = 0
        if policy.is_non_temporal:
            hint |= _TH_ATOMIC_NON_TEMPORAL
        if policy.returns:
            hint |= _TH_ATOMIC_RETURN
        return {**scope_bits(gpu)[policy.scope], "th": hint}
    fields = {_non_temporal_field(layout): int(policy.is_non_temporal), _return_field(layout): int(policy.returns)}
    if "sc1" in layout and policy.scope is Scope.SYSTEM:
        fields["sc1"] = 1
    return fields


def _has_finer_hint(value: Value, gpu: Target) -> bool:
    """Whether it says more of caching than non-temporal or not."""
    if "th" not in value.layout:
        return gpu.generation is RDNA3 and bool(value["dlc"] and value["slc"])
    if value.mode == "atomic":
        return value["th"] > _TH_ATOMIC_RETURN | _TH_ATOMIC_NON_TEMPORAL
    return value["th"] > _TH_NON_TEMPORAL


def _how_it_was_read(policy: _Policy, mode: str | None) -> Finding:
    if policy.is_atomic:
        access = "an atomic"
    elif mode:
        access = f"a {mode}"
    else:
        access = "a load or store (pass mode='atomic' for an atomic)"
    hint = ", non-temporal" if policy.is_non_temporal else ""
    message = (
        f"Read as {access} with {policy.scope.words} scope{hint}. "
        "Caches differ between generations, so check what orders it against other waves."
    )
    return Finding("note", "policy-reading", message)


def _atomics_have_scope(layout: Layout) -> bool:
    return "scope" in layout or "sc1" in layout


def _widest(layout: Layout) -> str:
    return "scope:SCOPE_SYS" if "scope" in layout else "sc0 sc1"


def _unknown_scope(policy: _Policy, layout: Layout, here: Target) -> Iterator[Finding]:
    """Where the new `layout` needs a scope that the old bits could not give."""
    if policy.is_atomic:
        narrower = "scope:SCOPE_DEV is enough" if "scope" in layout else "sc1 may be dropped"
        message = (
            f"On {here} an atomic has the same bits at every scope, so this takes the widest. "
            f"If only this GPU shares the memory, {narrower}."
        )
        yield Finding("warning", "scope-unknown", message)
    elif policy.scope is not Scope.SYSTEM:
        message = (
            f"On {here} an atomic store has the same bits as a plain one, so this takes the widest scope. "
            f"If no other workgroup reads it while the kernel runs, you may drop `{_widest(layout)}`."
        )
        yield Finding("warning", "scope-unknown", message)
