"""What the compiler records of each kernel: its arguments, its workgroup and its resources."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

_DOCUMENT = re.compile(r"^[ \t]*---[ \t]*\n(.*?)^[ \t]*(?:\.\.\.|\.end_amdgpu_metadata)", re.S | re.M)
_DESCRIPTOR = re.compile(r'\.amdhsa_kernel\s+"?([^\s"]+)((?:[^.]++|\.(?!end_amdhsa_kernel))*+)')
_SETTING = re.compile(r"^[ \t]*\.amdhsa_(\w+)[ \t]+(0x[\da-fA-F]+|[1-9]\d*|0)[ \t]*$", re.M)
_ONCE_A_BOOLEAN = re.compile(r"(?<= )(?:on|off|yes|no)$", re.I | re.M)  # names to LLVM, and truth values to PyYAML


class Metadata:
    """Each part is read when it is first asked for, since that is slow and few need it."""

    def __init__(self, notes: Callable[[], str] = str, directives: Callable[[], str] = str) -> None:
        self._notes, self._directives = notes, directives

    @cached_property
    def kernels(self) -> Mapping[str, Mapping[str, Any]]:
        return {kernel["name"]: kernel for kernel in kernels_in(self._notes())}

    @cached_property
    def descriptors(self) -> Mapping[str, Mapping[str, int]]:
        """Each kernel's `.amdhsa_` settings that are plain numbers, without that prefix."""
        blocks = _DESCRIPTOR.findall(self._directives())
        return {name: {key: int(number, 0) for key, number in _SETTING.findall(block)} for name, block in blocks}


def _without_dots(node: Any) -> Any:
    if isinstance(node, dict):
        return {str(key).lstrip("."): _without_dots(item) for key, item in node.items()}
    return [_without_dots(item) for item in node] if isinstance(node, list) else node


def kernels_in(text: str) -> list[dict[str, Any]]:
    """From the YAML in assembly or in a dump of a code object's notes. Keys lose their dots; bad YAML gives nothing."""
    import yaml

    kernels = []
    for document in _DOCUMENT.findall(text):
        try:
            top = yaml.load(_ONCE_A_BOOLEAN.sub(r"'\g<0>'", document), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            kernels += [kernel for kernel in _without_dots(top["amdhsa.kernels"]) if isinstance(kernel["name"], str)]
        except (yaml.YAMLError, LookupError, TypeError, ValueError, RecursionError):
            continue
    return kernels
