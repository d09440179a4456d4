"""clang copies inline assembly into its ISA unread. A real build would go on to assemble it."""

import re

from flyviz.files.failures import scratch_folder
from flyviz.findings import LoweringError
from flyviz.lowering.frontends.hip.clang import Clang
from flyviz.lowering.origins import own_line
from flyviz.lowering.panes import Pane
from flyviz.targets import Target

_START, _END = ";;#ASMSTART", ";;#ASMEND"
_ERROR = re.compile(r"^<stdin>:(\d+):\d+: error: (.*)", re.M)


def check(isa: Pane, clang: Clang, gpu: Target, wave_size: int) -> None:
    """Raises at the first line of it that the assembler refuses."""
    if _START not in isa.text:
        return
    options = ["--target=amdgcn-amd-amdhsa", f"-mcpu={gpu}", "-c", "-xassembler"]
    if wave_size == 64:
        options.append("-mwavefrontsize64")
    with scratch_folder() as scratch:
        messages = clang.run(*options, "-o", str(scratch / "object"), text=isa.text + "\n").messages
    lines = isa.text.split("\n")
    for number, reason in _ERROR.findall(messages):
        index = int(number) - 1
        before = "\n".join(lines[:index])
        if before.rfind(_START) > before.rfind(_END):
            origin = isa.origins[index]
            place = f" at {origin}" if origin and origin.file else ""
            message = f"The inline assembly `{lines[index].strip()}`{place} does not assemble for {gpu}: {reason}."
            raise LoweringError(message, own_line(origin))
