"""Snippets to start from, each with targets that show its point."""

from typing import NamedTuple


class Example(NamedTuple):
    archs: tuple[str, ...]
    source: str


EXAMPLES = {
    "One wait, two generations": Example(
        ("gfx942", "gfx1201"),
        """\
// Two loads in flight, and a wait for the first. Try load(0), or add ds(0).
%lane = gpu.thread_id x
%x = memref.load %a[%lane] : memref<256xf32>
%y = memref.load %b[%lane] : memref<256xf32>
amdgpu.memory_counter_wait load(1)
%square = arith.mulf %x, %x : f32
rocdl.sched.barrier none
%sum = arith.addf %square, %y : f32
memref.store %sum, %out[%lane] : memref<256xf32>
""",
    ),
    "s_waitcnt": Example(
        ("gfx942", "gfx1100"),
        """\
// 0xc07f is "LDS is done" on gfx9. See what gfx1100 makes of it.
rocdl.s.waitcnt 0xc07f
""",
    ),
    "Split counters": Example(
        ("gfx1201", "gfx1250"),
        """\
// gfx12 has a counter for each kind of traffic. LLVM merges these two waits.
rocdl.s.wait.loadcnt 1
rocdl.s.wait.dscnt 3
""",
    ),
    "Buffer descriptor": Example(
        ("gfx942", "gfx1250"),
        """\
// The cast builds a descriptor. Try boundsCheck(false).
%buffer = amdgpu.fat_raw_buffer_cast %data boundsCheck(true)
  : memref<64xf32> to memref<64xf32, #amdgpu.address_space<fat_raw_buffer>>
%lane = gpu.thread_id x
%x = memref.load %buffer[%lane] : memref<64xf32, #amdgpu.address_space<fat_raw_buffer>>
""",
    ),
    "TDM descriptor": Example(
        ("gfx1250",),
        """\
// A 16x8 tile of a 128x64 tensor, sent to workgroups 0, 2 and 15.
%zero = arith.constant 0 : index
%mask = arith.constant dense<[1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1]> : vector<16xi1>
%base = amdgpu.make_dma_base %global[%zero], %lds[%zero]
  : memref<8192xi32, #gpu.address_space<global>>, memref<128xi32, #gpu.address_space<workgroup>>
  -> !amdgpu.tdm_base<i32>
%tile = amdgpu.make_dma_descriptor %base globalSize [128, 64] globalStride [64, 1] sharedSize [16, 8]
  workgroupMask %mask : !amdgpu.tdm_base<i32> -> !amdgpu.tdm_descriptor
amdgpu.tensor_load_to_lds %tile : !amdgpu.tdm_descriptor
rocdl.s.wait.tensorcnt 0
""",
    ),
    "s_wait_event": Example(
        ("gfx1100", "gfx1201"),
        """\
// 0 waits on gfx11, and does nothing on gfx12. 2 waits on both.
%mask = llvm.mlir.constant(0 : i16) : i16
llvm.call_intrinsic "llvm.amdgcn.s.wait.event"(%mask) : (i16) -> ()
""",
    ),
    "A store wait that gets lost": Example(
        ("gfx942", "gfx1100"),
        """\
// On gfx1100 stores count on vscnt, but MLIR adds both counts into vmcnt.
amdgpu.memory_counter_wait load(2) store(3)
""",
    ),
    "LLVM IR: a wait that gets tightened": Example(
        ("gfx942",),
        """\
; Two copies into one LDS array. LLVM cannot tell which the read needs, so vmcnt(1) becomes vmcnt(0).
@tile = addrspace(3) global [128 x i32] poison

define amdgpu_kernel void @copies(ptr addrspace(1) %src, ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %src, i32 %lane
  %second = getelementptr i32, ptr addrspace(3) @tile, i32 64
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %from, ptr addrspace(3) @tile, i32 4, i32 0, i32 0)
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %from, ptr addrspace(3) %second, i32 4, i32 0, i32 0)
  %at = getelementptr i32, ptr addrspace(3) @tile, i32 %lane
  call void @llvm.amdgcn.s.waitcnt(i32 3953)
  %x = load i32, ptr addrspace(3) %at
  store i32 %x, ptr addrspace(1) %out
  ret void
}
""",
    ),
    "HIP: a barrier between waves": Example(
        ("gfx942", "gfx1201"),
        """\
#include <hip/hip_runtime.h>

// Each thread reads what another wave wrote. Delete the barrier, and see the race.
__global__ __launch_bounds__(256) void reverse(const float* in, float* out) {
  __shared__ float tile[256];
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[255 - threadIdx.x];
}
""",
    ),
    "Triton kernel": Example(
        ("gfx942", "gfx950"),
        """\
import torch
import triton
import triton.language as tl


@triton.jit
def row_sums(src, dst, columns, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    at = tl.arange(0, BLOCK)
    x = tl.load(src + row * columns + at, mask=at < columns, other=0.0)
    tl.store(dst + row, tl.sum(x))


src = torch.randn(64, 1024, device="cuda")
dst = torch.empty(64, device="cuda")
row_sums[(64,)](src, dst, 1024, BLOCK=1024, num_warps=4)
""",
    ),
    "FlyDSL kernel": Example(
        ("gfx942", "gfx1100"),
        """\
import flydsl.compiler as flyc
import flydsl.expr as fx


@flyc.kernel
def double(src: fx.Tensor, dst: fx.Tensor):
    lane = fx.thread_idx.x
    x = src[lane]
    fx.rocdl.s_waitcnt(vmcnt=0, lgkmcnt=3)
    dst[lane] = x + x


@flyc.jit
def launch(src: fx.Tensor, dst: fx.Tensor):
    double(src, dst).launch(grid=(1, 1, 1), block=(64, 1, 1))
""",
    ),
}
