"""A HIP runtime with no GPU: it disassembles the code object that it is given, and runs that, with planted latencies.

It imports nothing from flyviz, so that a wrong fact there cannot be wrong here too. ../fixtures.py starts it.
"""

from stand_in_hip.runtime import enter as enter
