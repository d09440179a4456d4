"""The Triton worker: runs a script with no GPU, and hands over each kernel that its launches compile."""


from flyviz.lowering.worker import scripts

torch = scripts.install_torch()

import triton  # noqa: E402
import triton.language as tl  # noqa: E402

from flyviz.findings import LoweringError  # noqa: E402
from flyviz.lowering.frontends.base import Order  # noqa: E402
from flyviz.lowering.jobs import Output  # noqa: E402
from flyviz.lowering.worker import triton_dumps  # noqa: E402
from flyviz.lowering.worker.triton_kernels import Kernels  # noqa: E402
from flyviz.lowering.worker.triton_launches import Launches  # noqa: E402

lower_dump = triton_dumps.lower_dump


def lower_script(order: Order, cache: str) -> Output:
    script = scripts.Script(order.source, order.path, order.folder, order.gpu.name, {"triton": triton, "tl": tl})
    kernels = Kernels(order.gpu, cache)
    launches = Launches(order, kernels, lambda function, name: order.arguments[name])
    launches.install()
    try:
        script.run(order.call)
    except BaseException as error:
        if error in launches.failures:
            raise launches.failures[error] from None
        if not kernels.compiled:
            raise scripts.lowering_error(error) from None
    if not kernels.compiled:
        raise LoweringError("The snippet launches no kernel.")
    return kernels.output(script.findings + launches.findings)


def warm_up() -> None:
    triton.runtime.cache.triton_key()
