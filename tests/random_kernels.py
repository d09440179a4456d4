"""Varied kernels as LLVM IR: loads of every kind, stores, atomics, barriers, branches and loops."""

import random

POINTERS = {"global": "ptr addrspace(1)", "lds": "ptr addrspace(3)", "flat": "ptr", "constant": "ptr addrspace(4)"}


class Kernel:
    def __init__(self, chance):
        self.chance, self.lines, self.count, self.block = chance, [], 0, "entry"

    def fresh(self, prefix="%v"):
        self.count += 1
        return f"{prefix}{self.count}"

    def value(self, text):
        self.lines.append(f"{(name := self.fresh())} = {text}")
        return name

    def label(self, name):
        self.lines.append(f"{name}:")
        self.block = name

    def address(self, space, values):
        index = self.chance.choice(["%lane", "%lane", self.chance.choice(values)]) if space != "constant" else "%n"
        offset = self.value(f"add i32 {index}, {self.chance.randrange(2000)}")
        return f"{POINTERS[space]} {self.value(f'getelementptr i32, {POINTERS[space]} %{space}, i32 {offset}')}"

    def body(self, values, steps, depth=0):
        values, pick = list(values), self.chance.choice
        for _ in range(steps):
            kind = pick(["load"] * 6 + ["wide", "math", "math", "store", "store", "atomic", "barrier", "if", "loop"])
            space = pick(
                ["global", "global", "global", "lds", "lds", "flat", *["constant"] * (kind in ("load", "wide"))]
            )
            if kind == "load":
                values.append(self.value(f"load i32, {self.address(space, values)}"))
            elif kind == "wide":
                vector = self.value(f"load <4 x i32>, {self.address(space, values)}, align 16")
                values += [self.value(f"extractelement <4 x i32> {vector}, i32 {lane}") for lane in (0, 3)]
            elif kind == "store":
                self.lines.append(f"store i32 {pick(values)}, {self.address(space, values)}")
            elif kind == "atomic":
                values.append(self.value(f"atomicrmw xchg {self.address(space, values)}, i32 {pick(values)} monotonic"))
            elif kind == "barrier" and not depth:
                self.lines += ['fence syncscope("workgroup") acq_rel', "call void @llvm.amdgcn.s.barrier()"]
            elif kind in ("if", "loop") and depth < 2:
                values.append(self.nested(kind, values, depth))
            else:
                values.append(self.value(f"{pick(['mul', 'xor'])} i32 {pick(values)}, {pick(values)}"))
        total = values[-1]
        for each in self.chance.sample(values, min(4, len(values))):
            total = self.value(f"add i32 {total}, {each}")
        return total

    def nested(self, kind, values, depth):
        before, inside, after, start = self.block, self.fresh("in"), self.fresh("out"), self.chance.choice(values)
        self.lines.append(
            f"br i1 {self.value(f'icmp ugt i32 {self.chance.choice(values)}, 7')}, label %{inside}, label %{after}"
        )
        self.label(inside)
        head, carried = len(self.lines), self.fresh()
        result = self.body([*values, carried] if kind == "loop" else values, self.chance.randint(2, 6), depth + 1)
        if kind == "loop":
            self.lines.insert(head, f"{carried} = phi i32 [{start}, %{before}], [{result}, %{self.block}]")
            self.lines.append(f"br i1 {self.value(f'icmp ult i32 {carried}, %n')}, label %{inside}, label %{after}")
        else:
            self.lines.append(f"br label %{after}")
        last = self.block
        self.label(after)
        return self.value(f"phi i32 [{start}, %{before}], [{result}, %{last}]")


def module(seed, kernels, steps=14):
    chance, parts = random.Random(seed), []
    for number in range(kernels):
        kernel = Kernel(chance)
        total = kernel.body(["%lane", "%n"], steps)
        arguments = (
            "ptr addrspace(1) %global, ptr addrspace(3) %lds, ptr addrspace(4) %constant, ptr addrspace(1) %out, "
            "i32 %n, i64 %bits"
        )
        head = ["entry:", "%lane = call i32 @llvm.amdgcn.workitem.id.x()", "%flat = inttoptr i64 %bits to ptr"]
        tail = [f"store i32 {total}, ptr addrspace(1) %out", "ret void", "}"]
        parts += [f"define amdgpu_kernel void @k{number}({arguments}) {{", *head, *kernel.lines, *tail]
    return "\n".join(parts)
