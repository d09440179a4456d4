"""A real value of each encoding, for a view to open on."""

from flyviz.bits import Value
from flyviz.encodings.buffer_builder import buffer_descriptor
from flyviz.encodings.catalogue import build, encode, encoding, read
from flyviz.targets import Target


def example(name: str, gpu: Target, mode: str | None = None) -> Value:
    kind = encoding(name)
    layout = kind.layout(gpu, mode)
    if kind.name in ("buffer_rsrc", "buffer_flags"):
        fields = buffer_descriptor(gpu, 0x7F12_3456_7000, 4096).fields
        return build(kind.name, gpu, {field: raw for field, raw in fields.items() if field in layout})
    if callable(kind.example):
        return read(kind.name, kind.example(layout), gpu, mode)
    if kind.mode_of and layout is not kind.layout(gpu):
        return encode(kind.name, gpu, mode=mode)
    return read(
        kind.name,
        kind.example if isinstance(kind.example, int) else layout.pack(kind.example),
        gpu,
        mode,
        named=True,
    )
