"""Against ROCm 6.3's own HIP runtime and comgr, from conda-forge. None of this needs a GPU."""

import ast
import json
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from oracles import flyviz, needs_flydsl, program, run

import flyviz as fv
from flyviz.bench.probes import busy, kernels
from flyviz.lowering.mlir_compiler import build
from flyviz.lowering.resources import argument_places

ROCM = Path("/opt/hip-runtime")
KNOWN_TO_COMGR = ("gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201")
RENAMED_BY_THE_HEADER = {"hipGetDeviceProperties": "hipGetDevicePropertiesR0600"}
OBJECT, FUNCTION = 1, 2
EI_ABIVERSION, ABI_V5 = 8, 3

pytestmark = [
    needs_flydsl,
    pytest.mark.skipif(not find_spec("hip"), reason="hip-python is not installed"),
    pytest.mark.skipif(not ROCM.exists(), reason=f"conda-forge's hip-runtime-amd is not in {ROCM}"),
]


@pytest.fixture
def real_runtime(monkeypatch, tmp_path):
    monkeypatch.setenv("ROCM_PATH", str(ROCM))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(ROCM / "lib"))
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "-1")
    monkeypatch.chdir(tmp_path)


def test_it_exports_every_function_that_the_worker_calls():
    worker = ast.parse(Path(find_spec("flyviz.bench.devices.hip_worker").origin).read_text())
    attributes = (node for node in ast.walk(worker) if isinstance(node, ast.Attribute))
    names = {node.attr for node in attributes if ast.unparse(node.value) == "hip"}
    functions = {RENAMED_BY_THE_HEADER.get(name, name) for name in names if not name.endswith(("_t", "Kind"))}
    table = run("llvm-nm-22", "--dynamic", "--defined-only", "--just-symbol-name", ROCM / "lib/libamdhip64.so").stdout
    assert "hipModuleLaunchKernel" in functions
    assert functions - {symbol.partition("@")[0] for symbol in table.split()} == set()


def test_measure_says_that_it_has_no_gpu(real_runtime):
    with pytest.raises(fv.NoDeviceError, match=r'HIP finds no GPU.*hipErrorNoDevice.*device="model:MI300X"'):
        fv.measure("working_set")
    assert fv.best_device() == "model:MI300X"
    done = flyviz("measure", "counters")
    assert done.returncode == 2 and done.stderr.startswith("flyviz: HIP finds no GPU") and not done.stdout


def test_doctor_says_that_it_has_no_gpu(real_runtime, tmp_path):
    done = flyviz("doctor", "--json")
    gpu = json.loads(done.stdout)[-1]
    assert (done.returncode, gpu["subject"], gpu["ok"]) == (0, "GPU", False)
    assert "HIP finds no GPU" in gpu["detail"] and "hipErrorNoDevice" in gpu["detail"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("linker", ["ld.lld-14", "ld.lld-22"])
def test_comgr_reads_our_code_objects(linker, monkeypatch, tmp_path):
    path = program(linker)
    monkeypatch.setattr("flyviz.tools.find_all", lambda name: [path])
    places = {}
    for arch in KNOWN_TO_COMGR:
        for kind, code in (("study", fv.kernel("working_set", arch)), ("busy", busy.assembly(fv.target(arch)))):
            code_object, isa = build(kernels.llvm_ir(code), fv.target(arch))
            assert code_object[EI_ABIVERSION] == ABI_V5  # for ROCm 6.0: this comgr would take version 6 too
            (tmp_path / f"{arch}-{kind}.co").write_bytes(code_object)
            places[f"{arch}-{kind}"] = argument_places(isa)
    reader = Path(__file__).with_name("comgr_reader.py")
    done = run(sys.executable, reader, ROCM / "lib/libamd_comgr.so", *tmp_path.glob("*.co"))
    assert not done.returncode, done.stderr
    readings = json.loads(done.stdout)
    assert readings.keys() == places.keys()
    for name, reading in readings.items():
        arch = name.partition("-")[0]
        (kernel,) = reading["metadata"]["amdhsa.kernels"]
        arguments = [(int(argument[".offset"]), int(argument[".size"])) for argument in kernel[".args"]]
        assert reading["isa"] == f"amdgcn-amd-amdhsa--{arch}"  # with no feature, so it loads under any XNACK or ECC
        assert reading["metadata"]["amdhsa.version"] == ["1", "2"]
        assert arguments == places[name] and arguments[:4] == [(0, 8), (8, 8), (16, 4), (20, 4)]
        assert int(kernel[".wavefront_size"]) == (64 if arch.startswith("gfx9") else 32)
        assert reading["symbols"]["probe.kd"] == {"type": OBJECT, "size": 64}
        assert reading["symbols"]["probe"]["type"] == FUNCTION
