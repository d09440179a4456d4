"""Views of a ported value."""

from html import escape
from typing import Any

from flyviz.shown import as_data, as_html, as_text
from flyviz.syntax.ports import Port
from flyviz.views import (
    look,
    values,  # noqa: F401  (it registers the views of a port's values)
)
from flyviz.views.value_text import title


def ported_code(port: Port) -> str:
    return port.code() or ("(the default: write nothing)" if port.values else "(no instruction is needed)")


@as_text.register
def _(port: Port) -> str:
    return "\n".join(
        [f"On {port.arch}:", *(f"  {line}" for line in ported_code(port).split("\n")), *map(str, port.findings)]
    )


@as_data.register
def _(port: Port) -> dict[str, Any]:
    return {
        "arch": port.arch,
        "code": port.code(),
        "values": as_data(port.values),
        "findings": as_data(port.findings),
    }


def port_body(port: Port) -> str:
    return f"<pre>{escape(ported_code(port))}</pre>{look.findings(port.findings)}"


@as_html.register
def _(port: Port) -> str:
    return look.standalone(f"<p>{look.code(title(port.source))} becomes, on {port.arch}:</p>{port_body(port)}")
