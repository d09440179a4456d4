"""The hooks through which results get their views. `flyviz.views` fills them in from above."""

from dataclasses import fields, is_dataclass
from functools import singledispatch
from typing import Any, TypeVar

Record = TypeVar("Record", covariant=True)


@singledispatch
def as_text(result: object) -> str:
    return object.__repr__(result)


@singledispatch
def as_html(result: object) -> str:
    raise NotImplementedError(f"{type(result).__name__} has no HTML view")


@singledispatch
def as_svg(result: object) -> str:
    raise NotImplementedError(f"{type(result).__name__} has no SVG view")


@singledispatch
def as_markdown(result: object) -> str:
    raise NotImplementedError(f"{type(result).__name__} has no Markdown view")


@singledispatch
def as_plot(result: object, *others: Any, **options: Any) -> Any:
    raise NotImplementedError(f"{type(result).__name__} has no plot")


@singledispatch
def as_data(result: Any) -> Any:
    """The result as JSON's types."""
    if is_dataclass(result):
        return {f.name: as_data(getattr(result, f.name)) for f in fields(result) if f.repr}
    if isinstance(result, dict):
        return {key: as_data(item) for key, item in result.items()}
    if isinstance(result, tuple | list):
        return [as_data(item) for item in result]
    return result


class Shown:
    """A result that prints as text and shows in a notebook as a picture."""

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)


class Records(Shown, tuple[Record, ...]):
    """A tuple of results, which shows as a table."""
