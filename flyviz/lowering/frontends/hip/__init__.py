"""HIP C++, compiled by clang."""

from pathlib import Path

from flyviz import tools
from flyviz.findings import LoweringError
from flyviz.lowering.frontends.base import ISA, LLVM, OPTIMIZED, FrontEnd, Order
from flyviz.lowering.jobs import Output
from flyviz.lowering.panes import isa_pane, llvm_pane


def _compile(order: Order) -> Output:
    include = Path(__file__).with_name("include")
    level = 3 if order.opt_level is None else order.opt_level
    common = ["-xhip", "--cuda-device-only", f"--offload-arch={order.gpu}", "-nogpuinc", "-nogpulib", f"-O{level}"]
    common += [f"-I{include}", f"-I{order.folder}", "-include", "hip/hip_runtime.h", "-gline-tables-only", "-S"]
    common += [flag for flag in order.flags if flag.startswith(("-D", "-I"))]

    def made(*options: str) -> str:
        text = f'#line 1 "snippet"\n{order.source}'
        done = tools.run("clang", "Lowering HIP", *common, *options, "-o-", "-", text=text, seconds=order.timeout)
        if done.returncode:
            line, message = tools.first_error(done.stderr)
            raise LoweringError(message, line)
        return done.stdout

    panes = {
        "llvm": llvm_pane(made("-emit-llvm", "-Xclang", "-disable-llvm-passes")),
        "optimized": llvm_pane(made("-emit-llvm")),
        "isa": isa_pane(made()),
    }
    return Output(panes, {}, [], "clang")


HIP = FrontEnd("hip", "HIP", "hip", (LLVM, OPTIMIZED, ISA), _compile, asked_in=OPTIMIZED, takes=("flags", "wave_size"))
