"""Why a wait was tightened. LLVM puts a wait just before the instruction that it thinks needs it."""

from collections.abc import Sequence

from flyviz.analysis.report import Report
from flyviz.lowering.asked.waits import Limits, implies


def why_tightened(report: Report, asked: Limits, isa_lines: Sequence[int], last_of_its_group: int) -> str:
    """'' where the ISA does not show it."""
    code, after = report.listing.instructions, report.index_at(last_of_its_group) + 1
    waits = [wait for wait in map(report.wait_at, isa_lines) if wait]
    if after == len(code) or not waits:
        return ""
    following, line = code[after], report.listing.lines[after]
    name = f"`{following.mnemonic}` on line {line} of the ISA"
    retired = [code[place] for wait in waits for place in wait.retired_places]
    needed = {
        counter: count
        for wait in waits
        for counter, count in wait.loosest.items()
        if count < report.capacities[counter]
    }
    if not implies(asked, needed) and any(instruction.result & following.accessed for instruction in retired):
        return f"{name} needs a register that the wait as asked would leave in flight."
    has_copies = any(instruction.touches_lds and instruction.opcode.unit != "lds" for instruction in retired)
    if has_copies and following.touches_lds and following.opcode.unit == "lds":
        return (
            f"LLVM cannot tell that {name} does not alias the pending copies to LDS. Give each buffer an LDS variable "
            "or alias scope of its own, or use the async copies with `asyncmark` and `wait.asyncmark`."
        )
    if following.control == "barrier":
        return f"It was joined with the wait that LLVM puts before {name}, for the barrier or its fence."
    return ""
