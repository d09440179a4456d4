"""`%%lower gfx942 gfx1201`. Importing flyviz in IPython registers it."""

from typing import Any

import flyviz as fv
from flyviz.targets import targets


def lower(line: str, cell: str) -> Any:
    """Lowers the cell for the targets named after %%lower. Add --live for an Explorer that follows your typing."""
    archs = [gpu.name for gpu in targets(line.replace("--live", "").strip() or "gfx942")]
    if "--live" in line:
        return fv.Explorer(cell, archs)
    return fv.lower(cell, archs[0]) if len(archs) == 1 else fv.lower_many(cell, archs)


def register(shell: Any) -> None:
    shell.register_magic_function(lower, "cell")
