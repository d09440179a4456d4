"""The HTML of controls. Each names the action that it asks its widget for."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from html import escape

from flyviz.syntax import tokens
from flyviz.targets import GENERATIONS, TARGETS, Target
from flyviz.views import look
from flyviz.widgets.history import Refusal

Options = Mapping[str, Mapping[str, str]]
"""Each heading ('' for none), with its options' values and labels."""

_AS_TYPED = 'spellcheck="false" autocomplete="off" autocapitalize="off"'


def toolbar(*controls: str, classes: str = "") -> str:
    return f'<div class="fv-bar {classes}">{"".join(controls)}</div>'


def labelled(label: str, control: str) -> str:
    return f"<label><span>{escape(label)}</span>{control}</label>"


def select(do: str, label: str, options: Options, chosen: str | None) -> str:
    """With no `chosen` it is a menu of actions, which arrow keys go through without doing any."""
    parts = []
    for heading, group in options.items():
        html = "".join(
            f'<option value="{escape(value)}"{" selected" if value == chosen else ""}>{escape(text)}</option>'
            for value, text in group.items()
        )
        parts.append(f'<optgroup label="{escape(heading)}">{html}</optgroup>' if heading else html)
    kind = ' class="fv-actions"' if chosen is None else ""
    return f'<select {look.action(do)}{kind} aria-label="{escape(label)}">{"".join(parts)}</select>'


def picker(do: str, label: str, options: Options, chosen: str | None) -> str:
    return labelled(label, select(do, label, options, chosen))


def choices(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}


def _target_label(gpu: Target) -> str:
    if gpu.products:
        return f"{gpu} ({gpu.products[0]})"
    return f"{gpu} (provisional)" if gpu.provisional else gpu.name


@lru_cache(maxsize=64)
def target_picker(do: str, label: str, chosen: str | None, first: str = "") -> str:
    """`first` labels an option that is no GPU, and whose value is ''."""
    others = {name: _target_label(gpu) for name, gpu in TARGETS.items()}
    typical = {gpu.name: others.pop(gpu.name) for gpu in GENERATIONS.values()}
    options = {"": {"": first} if first else {}, "One of each generation": typical, "Others": others}
    return picker(do, label, options, chosen)


def button(label: str, do: str, enabled: bool, hint: str = "", **data: object) -> str:
    state = "" if enabled else ' aria-disabled="true"'  # `disabled` would take the focus from it
    return f'<button type="button" {look.action(do, **data)} title="{escape(hint)}"{state}>{escape(label)}</button>'


def copy_button(label: str, text: str) -> str:
    return f'<button type="button" data-copy="{escape(text)}">{escape(label)}</button>'


def text_box(do: str, label: str, text: str, *, name: str | None = None, hint: str = "", refused: bool = False) -> str:
    return (
        f'<input {look.action(do, name=name)} value="{escape(text)}" aria-label="{escape(label)}" '
        f'placeholder="{escape(hint)}" aria-invalid="{str(refused).lower()}" {_AS_TYPED}>'
    )


def wrapping_box(
    do: str, label: str, text: str, *, name: str | None = None, hint: str = "", refused: bool = False
) -> str:
    """A text box for a list that is longer than one line."""
    return (
        f'<textarea class="fv-wrapping" rows="2" {look.action(do, name=name)} aria-label="{escape(label)}" '
        f'placeholder="{escape(hint)}" aria-invalid="{str(refused).lower()}" {_AS_TYPED}>\n{escape(text)}</textarea>'
    )


def file_button(label: str, do: str, suffix: str) -> str:
    """The action is done for each chosen file, with its name as `file` and its bytes as `value`."""
    chooser = f'<input type="file" accept="{suffix}" {look.action(do)} multiple>'
    return f'<label class="fv-file">{escape(label)}{chooser}</label>'


def field_box(do: str, name: str, text: str, refusal: Refusal | None) -> str:
    """One of an action's boxes. While it is in use, a refusal of its text stands beside it, over whatever is there."""
    if refusal is None:
        return f'<span class="fv-field">{text_box(do, name, text, name=name)}</span>'
    box = text_box(do, name, refusal.text or "", name=name, refused=True)
    words = escape(f"✖ {refusal.message} It stays {text}.")
    return f'<span class="fv-field">{box}<span class="fv-refusal" role="alert">{words}</span></span>'


def editor(
    do: str,
    label: str,
    text: str,
    language: str,
    *,
    name: str | None = None,
    hint: str = "",
    refused: bool = False,
    error_line: int | None = None,
    is_program: bool = False,
    remarks: str = "{}",  # JSON: by line, a severity, its sign and a message
) -> str:
    """A box of coloured lines. In a program's, Tab indents, Shift-Enter runs, and a click opens a number."""
    program = ' data-program tabindex="-1"' if is_program else ""  # Escape moves the focus out to the box
    marks = (
        f'data-pattern="{escape(tokens.PATTERNS.get(language, ""))}" data-kinds="{" ".join(tokens.KINDS)}" '
        f'data-error-line="{error_line or ""}" data-remarks="{escape(remarks)}"{program}'
    )
    return (
        f'<div class="fv-editor-box" {marks}><div class="fv-painted" aria-hidden="true"></div>'
        f'<textarea {look.action(do, name=name)} aria-label="{escape(label)}" placeholder="{escape(hint)}" '
        f'aria-invalid="{str(refused).lower()}" wrap="off" {_AS_TYPED}>\n{escape(text)}</textarea></div>'
    )
