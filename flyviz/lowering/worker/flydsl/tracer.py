"""FlyDSL's Python worker: runs the user's text with no GPU, and hands over the MLIR that its launchers build."""

import inspect
import os
import sys
from pathlib import Path
from typing import Any

from flyviz.findings import Finding, LoweringError
from flyviz.lowering.frontends.base import Order
from flyviz.lowering.frontends.flydsl_offers import offers
from flyviz.lowering.jobs import Launched
from flyviz.lowering.origins import SNIPPET
from flyviz.lowering.panes import source_line
from flyviz.lowering.worker import scripts
from flyviz.lowering.worker.flydsl import fly_arguments, fly_hooks
from flyviz.lowering.worker.flydsl.fly_hooks import Autotuner, JitFunction, flyc, fx
from flyviz.lowering.worker.flydsl.fly_launches import Enough, Launches

_MOST_OFFERS = 6
_MOST_WRAPPERS = 3


def _jits(values: Any) -> list[Any]:
    return list(dict.fromkeys(value for value in values if isinstance(value, JitFunction)))


def _launching(values: Any) -> list[Any]:
    return [jit for jit in _jits(values) if ".launch" in inspect.getsource(jit.func)]


def _signature_behind(value: Any, depth: int = _MOST_WRAPPERS) -> inspect.Signature | None:
    """Of a launcher, or of a wrapper that leads to one. What a wrapper does not say of its parameters, that does."""
    if _launching([value]):
        return inspect.signature(value.func)
    if not depth or not inspect.isfunction(value):
        return None
    captured = fly_hooks.captured(value).values()
    behind = next(filter(None, (_signature_behind(value, depth - 1) for value in captured)), None)
    own = inspect.signature(value).parameters
    if not behind or any(parameter.kind == parameter.VAR_POSITIONAL for parameter in own.values()):
        return behind
    typed = [
        parameter.replace(annotation=behind.parameters.get(name, parameter).annotation)
        for name, parameter in own.items()
    ]
    return inspect.Signature(typed)


def _launch(value: Any, launches: Launches) -> None:
    """Calls a launcher that the user did not. A wrapper is called itself, since it may set the compiler's options."""
    if isinstance(value, JitFunction | Autotuner):
        value()
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            _launch(item, launches)
    elif signature := _signature_behind(value):
        launches.call(value.__name__, signature, (), {}, lambda bound: value(*bound.args, **bound.kwargs))


def _own_launchers(script: scripts.Script) -> list[Any]:
    """Or, in a text that has nothing else to offer, those that it imports."""
    values = list(script.names.values())
    own = [launcher for launcher in _launching(values) if launcher.func.__code__.co_filename == SNIPPET]
    return own if own or offers(script.source) else _launching(values) or _jits(values)[-1:]


def _offered(source: str) -> str:
    calls = offers(source)
    more = [f"and {len(calls) - _MOST_OFFERS} more"] if len(calls) > _MOST_OFFERS else []
    return "\n  ".join(["Pass one of these as `call`, with a value for each ...:", *calls[:_MOST_OFFERS], *more])


def _nothing_launched(order: Order, value: Any) -> LoweringError:
    if order.call:
        kind = "None" if value is None else f"a value of type {type(value).__name__}"
        problem = f"`call` launched nothing, and gave {kind}, which is no @flyc.jit launcher."
    elif offers(order.source):
        problem = "This file launches nothing by itself."
    else:
        problem = "The snippet has no launcher: add a @flyc.jit function that launches the @flyc.kernel."
    return LoweringError(f"{problem} {_offered(order.source)}" if offers(order.source) else problem)


def _stopped(error: BaseException, script: scripts.Script, launches: Launches) -> Finding:
    missed = ", ".join(
        launcher.func.__name__ for launcher in _own_launchers(script) if launcher not in launches.launchers
    )
    cause = str(error) if isinstance(error, Enough) else scripts.described(error)
    message = f"With no GPU, the script stopped here ({cause}). Not lowered: {missed or 'any later launch'}."
    return Finding("warning" if missed else "note", "launch-not-reached", message, scripts.line_of(error))


def _run(order: Order, script: scripts.Script, launches: Launches) -> None:
    value = None
    try:
        launches.may_assume = bool(order.call)
        value = script.run(order.call)
        if not launches.kept and not launches.failures:
            launches.may_assume = True
            _launch(value if order.call else _own_launchers(script), launches)
    except BaseException as error:
        # Code after a launch reads results that were never computed, so its failure is none of the kernel's.
        if not launches.kept or error in launches.failures or isinstance(error, LoweringError):
            raise
        launches.findings.append(_stopped(error, script, launches))
    if not launches.kept:
        raise launches.failures[0] if launches.failures else _nothing_launched(order, value)
    for failure in launches.failures:
        message = f"A launch failed, and the script went on without it: {scripts.described(failure)}"
        launches.findings.append(Finding("warning", "launch-failed", message, scripts.line_of(failure)))
    if launches.unused:
        raise LoweringError(f"No launcher has an argument named {min(launches.unused)}.")


def _explained(error: BaseException, order: Order, script: scripts.Script) -> LoweringError:
    plain = scripts.lowering_error(error)
    notes = getattr(error, "__notes__", [])
    more = [*notes, _offered(order.source)] if notes and not order.call and len(offers(order.source)) > 1 else notes
    message = "\n".join([str(plain), *more, *(finding.message for finding in script.findings)])
    return LoweringError(message, source_line(str(error.__cause__ or error)) or plain.line)


def trace(order: Order) -> Launched:
    arch = order.gpu.name
    os.environ.update(FLYDSL_GPU_ARCH=arch, ARCH=arch)
    script = scripts.Script(order.source, order.path, order.folder, arch, {"fx": fx, "flyc": flyc})
    launches = Launches(order.arguments, fly_arguments.usual_element(order.source, order.call or ""))
    fly_hooks.on_launch(launches.take)
    try:
        _run(order, script, launches)
    except BaseException as error:
        raise _explained(error, order, script) from None
    launches.findings[:0] = script.findings
    return launches.launched()


def warm_up() -> None:
    from flyviz.lowering.examples import EXAMPLES

    search_path = list(sys.path)
    os.environ.update(FLYDSL_GPU_ARCH="gfx942", ARCH="gfx942")
    script = scripts.Script(EXAMPLES["FlyDSL kernel"].source, None, Path("/"), "gfx942", {"fx": fx, "flyc": flyc})
    script.run()
    tensor = fly_hooks.torch.empty(64)
    fly_hooks.build(script.names["launch"], (tensor, tensor), {})
    sys.path[:] = search_path
    fly_hooks.make_context_ahead()
