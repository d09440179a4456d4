"""The Explorer's controls, its editor and its card."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from html import escape

from flyviz.findings import FlyvizError
from flyviz.lowering.examples import EXAMPLES
from flyviz.lowering.frontends.base import FrontEnd
from flyviz.views import look, reports, values
from flyviz.views.lowerings.marks import Mark
from flyviz.widgets import controls
from flyviz.widgets.controls import toolbar
from flyviz.widgets.explorer.options import arguments_in, arguments_text
from flyviz.widgets.explorer.result import Lowered
from flyviz.widgets.explorer.state import Build, Card, ExplorerState
from flyviz.widgets.timeline.page import lab_button
from flyviz.widgets.timeline.widget import Timeline

_GAP = '<span class="fv-gap"></span>'
_HINTS = {"call": "build(K=4096)", "arguments": "n=512, a=64x64xf16", "flags": "-DTILE=64 -Iinclude"}


def top(state: ExplorerState) -> str:
    examples = {"": {"": "Choose…", **controls.choices(EXAMPLES)}}
    chips = (look.button(f"{arch} ✕", "drop_arch", True, arch=arch) for arch in state.archs)
    return toolbar(
        controls.picker("example", "Example", examples, None),
        controls.target_picker("add_arch", "Targets", None, "Add…"),
        *chips,
    )


def source_bar(build: Build, is_waiting: bool, of_file: str, can_load: bool) -> str:
    """`of_file` says how the text stands to its file."""
    name = f' · <b title="{escape(str(build.path))}">{escape(build.path.name)}</b> {of_file}' if build.path else ""
    waiting = ": <b>press Shift-Enter to run</b>" if is_waiting else ""
    status = f'<span>{build.front_end.title}{waiting}{name}<span class="fv-working">: lowering…</span></span>'
    load = controls.button("Load it", "load", True, "Undo brings your text back") if can_load else "<i></i>"
    return toolbar(status, load, look.button("Run", "run"), classes="fv-source-bar")


def editor(build: Build, error_line: int | None, marks: Mapping[int, Mark]) -> str:
    signs = {line: [mark.severity, look.SIGNS[mark.severity], mark.message] for line, mark in marks.items()}
    return controls.editor(
        "typed",
        "Snippet. Escape leaves the editor.",
        build.source,
        build.front_end.language,
        error_line=error_line,
        is_program=True,
        remarks=json.dumps(signs),
    )


def stage_bar(state: ExplorerState, can_pin: bool) -> str:
    shown = state.shown_stages
    own = state.build.front_end.stages
    stages = (look.button(stage.title, "stage", stage.name in shown, stage=stage.name) for stage in own)
    unpin = look.button("Unpin", "unpin") if state.pinned else "<i></i>"
    pin = controls.button("Pin", "pin", can_pin, "Keep this build, and compare the next ones with it")
    return toolbar(*stages, _GAP, unpin, pin, classes="fv-stage-bar")


@lru_cache(maxsize=2)
def _offers_in(front_end: FrontEnd, source: str) -> Sequence[str]:
    return front_end.offers(source) if front_end.offers else ()


def _is_readable(build: Build) -> bool:
    try:
        arguments_in(build.arguments)
    except FlyvizError:
        return False
    return True


def options(build: Build) -> str:
    """A box for each option that the language takes, and for any other that holds text."""
    front_end = build.front_end
    taken = front_end.takes
    texts = {"call": build.call, "arguments": arguments_text(build.arguments), "flags": build.flags}
    boxes = {}
    for name, text in texts.items():
        if name in taken or text:
            refused = name == "arguments" and not _is_readable(build)
            box = controls.text_box(
                "option", name.title(), text, name=name, hint=f"e.g. {_HINTS[name]}", refused=refused
            )
            boxes[name] = controls.labelled(name.title(), box)
    if "call" in taken:
        offers = controls.choices(_offers_in(front_end, build.source))
        menu = {"": {"": "Offered…" if offers else "No offers", **offers}}
        boxes["call"] += controls.select("offer", "Offered calls", menu, None)
    return f'<div class="fv-bar fv-options" data-enter="run">{"".join(boxes.values())}</div>'


def card(shown: Card | None, lowered: Lowered | None) -> str:
    if shown is None:
        return ""
    buttons, body = [look.button("Open in the Inspector", "inspect")], values.card(shown.value)
    report = lowered.report(shown.arch) if lowered and shown.line else None
    if report and (wait := report.wait_at(shown.line or 0)):
        body = reports.at_line(report, wait.line)
        buttons += look.button("Open the Timeline", "timeline"), lab_button(report, wait.line)
    bar = toolbar(*buttons, _GAP, look.button("Close", "close"))
    return (
        f'<div class="fv-card fv-floating" role="dialog" aria-label="{escape(shown.encoding)}" data-dismiss="close">'
        f"{bar}<div>{body}</div></div>"
    )


def timeline_note(state: ExplorerState, lowered: Lowered | None, is_live: bool = True) -> str:
    """A Timeline outlives the code that it was opened on, since there may be work in what it has opened."""
    if not (isinstance(state.follower, Timeline) and lowered):
        return ""
    shown = state.follower.original
    current = lowered.report(shown.arch)
    if current and current.listing.text == shown.listing.text:
        return ""
    button = look.button("Update it", "update_timeline", arch=shown.arch) if current and is_live else ""
    edits = " Updating it drops its edits, which Undo brings back." if button and state.follower.edits else ""
    return look.message("note", f"The Timeline below is that of earlier code.{edits} {button}")


def typed(build: Build) -> str:
    """For a reader with no kernel."""
    texts = {"Call": build.call, "Arguments": arguments_text(build.arguments), "Flags": build.flags}
    given = "".join(f"<p>{name}: {look.code(text)}</p>" for name, text in texts.items() if text)
    return f"<pre>{escape(build.source)}</pre>{given}"
