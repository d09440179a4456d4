"""The torch that scripts get. The expected layouts are those of torch 2.13 with real tensors."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

# For a tensor x of 4x6x8 in float16: the shape, the strides, the type and the bytes from the storage's start.
LAYOUTS = {
    "x[1:, ::2]": [[3, 3, 8], [48, 16, 1], "float16", 96],
    "x[..., 3]": [[4, 6], [48, 8], "float16", 6],
    "x[0].T": [[8, 6], [1, 8], "float16", 0],
    "x[0].T.contiguous()": [[8, 6], [6, 1], "float16", 0],
    "x[0].T.float()": [[8, 6], [1, 8], "float32", 0],
    "x[:, :, :4].reshape(-1, 2, 2)": [[24, 2, 2], [8, 2, 1], "float16", 0],
    "x[:, 1:3].reshape(8, 8)": [[8, 8], [8, 1], "float16", 0],
    "x[1].view(torch.int32)": [[6, 4], [4, 1], "int32", 96],
    "x.unsqueeze(1)": [[4, 1, 6, 8], [48, 48, 8, 1], "float16", 0],
    "x[:, :1].expand(-1, 5, -1)": [[4, 5, 8], [48, 0, 1], "float16", 0],
    "x.flatten(1)": [[4, 48], [48, 1], "float16", 0],
    "torch.empty_like(x.permute(2, 0, 1))": [[8, 4, 6], [1, 48, 8], "float16", 0],
    "x[0, 0] + torch.ones(3, 1, device=x.device)": [[3, 8], [8, 1], "float32", 0],
    "x @ x[0].T": [[4, 6, 6], [36, 6, 1], "float16", 0],
    "torch.arange(1, 8, 2).cuda()": [[4], [1], "int64", 0],
    "torch.arange(4).to('cuda') / 2": [[4], [1], "float32", 0],
    "torch.full((2,), 7, device='cuda')": [[2], [1], "int64", 0],
    "torch.stack([x[0], x[1]], 1)": [[6, 2, 8], [16, 8, 1], "float16", 0],
}
MEASURE = f"""
import json
x = torch.zeros(4, 6, 8, dtype=torch.half, device="cuda")
def layout(t):
    return [t.shape, t.stride(), str(t.dtype)[6:], t.data_ptr() - t.untyped_storage().data_ptr()]
print(json.dumps({{each: layout(eval(each)) for each in {list(LAYOUTS)}}}))
"""
INSTALL = "from flyviz.lowering.worker import scripts\ntorch = scripts.install_torch()\n"
HIDE_TORCH = "import sys\nsys.modules['torch'] = None\n"
PYTHON = os.environ.get("FLYVIZ_TORCH_PYTHON", sys.executable)  # the other tests need a Python without torch
needs_torch = pytest.mark.skipif(
    sys.executable == PYTHON and not find_spec("torch"), reason="FLYVIZ_TORCH_PYTHON names no Python with torch"
)
both = pytest.mark.parametrize("start", [HIDE_TORCH, pytest.param("", marks=needs_torch)], ids=["stand-in", "real"])


def printed(code):
    done = subprocess.run([PYTHON, "-c", code], cwd=Path(__file__).parents[2], capture_output=True, text=True)
    return done.stdout or done.stderr


@needs_torch
def test_the_expected_layouts_are_those_of_real_tensors():
    on_the_host = MEASURE.replace("cuda", "cpu")
    assert list(json.loads(printed("import torch" + on_the_host)).values()) == list(LAYOUTS.values())


@both
def test_layouts(start):
    measure = MEASURE.replace("t.untyped_storage().data_ptr()", "x.data_ptr()")
    assert json.loads(printed(start + INSTALL + measure)) == LAYOUTS


@both
def test_a_tensor_is_on_the_gpu_and_takes_no_memory(start):
    code = "x = torch.randn(1 << 40)\nprint(x.is_cuda, x.device, x.data_ptr() % 256, x[1:].untyped_storage().size())"
    assert printed(start + INSTALL + code) == f"True cuda:0 0 {4 << 40}\n"


@both
def test_a_package_that_uses_much_of_torch_imports(start):
    code = """
import torch.distributed as dist, torch.nn.functional as F
from torch import nn, _C
from torch.utils.checkpoint import checkpoint

@torch.library.custom_op("acme::same", mutates_args=())
def same(x: torch.Tensor) -> torch.Tensor:
    return x.clone()

class Layer(nn.Module):
    @torch.no_grad()
    def forward(self, x: torch.Tensor, group: dist.ProcessGroup | None = None):
        with torch.cuda.stream(torch.cuda.Stream()):
            return x.numel()

print(Layer()(torch.empty(3, 5)), dist.is_initialized())
"""
    assert printed(start + INSTALL + code) == "15 False\n"


@pytest.mark.parametrize("value", ["bool(torch.backends.cudnn.enabled)", "torch.finfo(torch.half).max * 2"])
def test_the_stand_in_invents_no_value(value):
    assert "stand-in has no torch." in printed(HIDE_TORCH + INSTALL + value)
