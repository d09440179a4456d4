"""Where the rules come from."""

CDNA3_ISA = "CDNA3 ISA manual, table 11"


def recognizer(function: str) -> str:
    return f"LLVM 22, GCNHazardRecognizer::{function}"


WAITCNTS = "LLVM 22, SIInsertWaitcnts"
SGPR_HAZARDS = "LLVM 22, AMDGPUWaitSGPRHazards"
MEMORY_MODEL = "LLVM 22, SIMemoryLegalizer"
B0_STEPPING = "ROCm/llvm-project 2915 and 3197"
