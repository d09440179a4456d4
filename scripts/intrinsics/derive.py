"""Prints flyviz/patches/intrinsics.tsv. It needs Debian's clang-22 and llvm-22-dev; `make intrinsics` runs it.

A generation has a builtin where clang's `__has_builtin` says so for any of its chips, and an intrinsic where LLVM
compiles a call of it. One whose trial call compiles nowhere is left out, and so stays unknown.
"""

import ctypes
import itertools
import json
import os
import re
import resource
import signal
import subprocess
from collections import defaultdict
from pathlib import Path

from flyviz.generations import Generation
from flyviz.isa.opcodes import is_mnemonic, opcodes_of
from flyviz.targets import TARGETS

# Of each generation, the chip that has the most.
CHIPS = ("gfx908", "gfx90a", "gfx942", "gfx950", "gfx1012", "gfx1030", "gfx1150", "gfx1201", "gfx1251")
# Each of these is one instruction, and the assembler is asked: a WMMA's types vary, and llc takes the others anywhere.
ONE_INSTRUCTION = re.compile(r"wmma|swmmac|cvt_scalef32")
UNTRIED = re.compile(r"image|ds_ordered")  # their constants are valid only in ways that a guess does not find
FLOATS = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double"}
# What to try for an overloaded type. Any trial that compiles will do.
OVERLOADS = {
    "llvm_anyint_ty": ("i32", "i64", "<8 x i32>", "<4 x i32>", "<2 x i32>"),
    "llvm_anyfloat_ty": ("float", "half", "double", "<8 x float>", "<16 x half>", "<8 x half>"),
    "llvm_any_ty": ("i32", "float", "<2 x i32>", "<4 x half>", "<8 x half>", "<4 x i32>"),
    "llvm_anyvector_ty": ("<8 x i32>", "<4 x i32>"),
    "llvm_anyptr_ty": ("ptr addrspace(1)", "ptr addrspace(3)"),
}


def output_of(*command, text=""):
    return subprocess.run(command, input=text, capture_output=True, text=True).stdout


def builtins_by_generation():
    library = next(Path(output_of("llvm-config-22", "--libdir").strip()).glob("libclang-cpp.so.*")).read_bytes()
    names = {name.decode() for name in re.findall(rb"__builtin_amdgcn_(\w+)", library)}
    probe = "".join(f"#if __has_builtin(__builtin_amdgcn_{name})\n{name}\n#endif\n" for name in names)
    has = defaultdict(set)
    for gpu in TARGETS.values():
        options = ["-target", "amdgcn-amd-amdhsa", f"-mcpu={gpu.name}", "-nogpulib", "-E", "-P", "-x", "c", "-"]
        for name in output_of("clang-22", *options, text=probe).split():
            has[name].add(gpu.generation)
    return has


def trials(records, intrinsic):
    """A module that calls it, for each guess at its overloaded types and its constants."""
    signature = [records[part["def"]] for part in intrinsic["RetTypes"] + intrinsic["ParamTypes"]]
    results = len(intrinsic["RetTypes"])
    properties = (records[part["def"]] for part in intrinsic["IntrProperties"])
    constants = {record["ArgNo"] - 1 for record in properties if "ImmArg" in record["!superclasses"]}
    overloaded = [OVERLOADS[record["!name"]] for record in signature if record["!name"] in OVERLOADS]
    name = intrinsic["LLVMName"] or "llvm." + intrinsic["!name"].removeprefix("int_").replace("_", ".")
    guesses = dict.fromkeys(tuple(types[n % len(types)] for types in overloaded) for n in range(6))
    for guess, constant in itertools.product(guesses, (0, 4, 1) if constants else (0,)):
        unused = iter(guess)
        types = [next(unused) if record["!name"] in OVERLOADS else type_of(record, guess) for record in signature]
        result = ", ".join(types[:results]) or "void"
        if results > 1:
            result = f"{{{result}}}"
        first = min(constants, default=None)
        arguments = [
            f"{kind} {constant if place == first and kind != 'i1' else 0}"
            if place in constants
            else f"{kind} %a{place}"
            for place, kind in enumerate(types[results:])
        ]
        parameters = ", ".join(f"{kind} %a{place}" for place, kind in enumerate(types[results:]))
        call = f"call {result} @{name}({', '.join(arguments)})"
        body = f"%r = {call}\nstore volatile {result} %r, ptr addrspace(1) null" if results else call
        yield f"define amdgpu_kernel void @k({parameters}) {{\n{body}\nret void\n}}"


def type_of(record, overloads):
    if "LLVMMatchType" in record["!superclasses"]:
        return overloads[record["Number"]]
    if record["VT"]["def"] == "iPTR":
        return f"ptr addrspace({record['Sig'][1]})" if record["Sig"][1:] else "ptr"
    if vector := re.fullmatch(r"v(\d+)(\w+)", record["VT"]["def"]):
        return f"<{vector[1]} x {FLOATS.get(vector[2], vector[2])}>"
    return FLOATS.get(record["VT"]["def"], record["VT"]["def"])


class CodeGenerator:
    """llc for one chip. What LLVM cannot select aborts it, so each trial has a fork of its own."""

    def __init__(self, chip):
        self._llvm = ctypes.CDLL(output_of("llvm-config-22", "--libfiles").strip())
        for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter"):
            self._call(f"InitializeAMDGPU{part}")
        target = self._call("GetTargetFromName", b"amdgcn")
        self._machine = self._call("CreateTargetMachine", target, b"amdgcn-amd-amdhsa", chip.encode(), b"", 1, 0, 0)
        assert self._compile("define amdgpu_kernel void @k() { ret void }")  # so that the forks share its tables

    def _call(self, name, *arguments):
        function = getattr(self._llvm, f"LLVM{name}")
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    def _compile(self, text):
        llvm, module, unused = self._llvm, ctypes.c_void_p(), ctypes.byref(ctypes.c_void_p())
        text = f'target triple = "amdgcn-amd-amdhsa"\n{text}'.encode()
        buffer = self._call("CreateMemoryBufferWithMemoryRangeCopy", text, ctypes.c_size_t(len(text)), b"")
        if llvm.LLVMParseIRInContext(self._call("ContextCreate"), buffer, ctypes.byref(module), unused):
            return False
        if llvm.LLVMVerifyModule(module, 2, unused):
            return False
        self._call("SetModuleDataLayout", module, self._call("CreateTargetDataLayout", self._machine))
        return not llvm.LLVMTargetMachineEmitToMemoryBuffer(self._machine, module, 1, unused, unused)

    def compiles(self, text):
        if child := os.fork():
            return os.waitpid(child, 0)[1] == 0
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        signal.alarm(10)
        os._exit(0 if self._compile(text) else 1)


def intrinsic_trials():
    include = output_of("llvm-config-22", "--includedir").strip()
    records = json.loads(output_of("llvm-tblgen-22", "--dump-json", f"-I{include}", f"{include}/llvm/IR/Intrinsics.td"))
    ours = (name.partition("int_amdgcn_")[2] for name in records["!instanceof"]["Intrinsic"])
    names = [name for name in ours if name and not UNTRIED.match(name)]
    return {name: list(trials(records, records[f"int_amdgcn_{name}"])) for name in names}


def intrinsics_by_generation():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    modules = intrinsic_trials()
    generators = {TARGETS[chip].generation: CodeGenerator(chip) for chip in CHIPS}
    has = {}
    for name, texts in modules.items():
        if ONE_INSTRUCTION.match(name) and is_mnemonic(f"v_{name}"):
            generations = {on for on in generators if f"v_{name}" in opcodes_of(on)}
        else:
            generations = {on for on, generator in generators.items() if any(map(generator.compiles, texts))}
        if generations:
            has[name] = generations
    return has


def main():
    rows = defaultdict(list)
    for kind, table in {"builtin": builtins_by_generation(), "intrinsic": intrinsics_by_generation()}.items():
        for name, generations in sorted(table.items()):
            rows[kind, " ".join(member.name for member in Generation if member in generations)].append(name)
    print(f"# Made by `make intrinsics` from LLVM {output_of('llvm-config-22', '--version').strip()}.")
    print("kind", "generations", "names", sep="\t")
    for cells, names in rows.items():
        print(*cells, " ".join(names), sep="\t")


if __name__ == "__main__":
    main()
