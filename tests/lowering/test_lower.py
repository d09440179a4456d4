import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
from oracles import SEVEN, instructions, kinds, needs_flydsl, program, run

import flyviz as fv
from flyviz.lowering.examples import EXAMPLES

pytestmark = needs_flydsl
FLYDSL = EXAMPLES["FlyDSL kernel"].source
LOAD = "%t = gpu.thread_id x\n%x = memref.load %m[%t] : memref<64xf32>\n"
SLOW = "%y = arith.mulf %x, %x : vector<65536xf32>"


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples(name):
    if "HIP" in name:
        program("clang-22")
    if "Triton" in name:
        pytest.importorskip("triton")
    for lowering in fv.lower_many(EXAMPLES[name].source, EXAMPLES[name].archs).values():
        assert "s_endpgm" in lowering.isa and "define" in lowering.llvm
        assert {"hip": "clang", "triton": "Triton"}.get(lowering.language, "LLVM 24") in lowering.compiler
        assert (lowering.rocdl is not None) == (lowering.language in ("mlir", "flydsl"))
        assert not any(re.search(r"!dbg|\.loc\b", text) for text in lowering.stages.values())


@pytest.mark.parametrize(
    ("source", "instruction"),
    [
        ("%y = arith.mulf %a, %b : f32", "v_mul_f32"),
        ("func.func @f(%a: f32) -> f32 {\n%y = math.sqrt %a : f32\nreturn %y : f32\n}", "v_sqrt_f32"),
        ("func.func @f(%a: f32) {\n%y = arith.addf %a, %a : f32\nreturn\n}", "v_add_f32"),
        ("llvm.func @f() {\nrocdl.s.setprio 2\nllvm.return\n}", "s_setprio 2"),
        ("func.func @f(%a: f32) -> f32 {\nrocdl.s.waitcnt 3953\nreturn %a : f32\n}", "s_waitcnt vmcnt(1)"),
        ("gpu.module @m { gpu.func @k() kernel {\nrocdl.s.sleep 3\ngpu.return\n} }", "s_sleep 3"),
        ("#map = affine_map<(i) -> (2 * i)>\n%j = affine.apply #map(%i)", "s_lshl_b64"),
        ("scf.for %i = %a to %b step %c {\nmemref.store %x, %m[%i] : memref<?xf32>\n}", "s_cbranch"),
        ("%t = gpu.thread_id x\n%v = vector.load %m[%t] : memref<64xf32>, vector<4xf32>", "global_load_dwordx4"),
        (LOAD + "%s = gpu.subgroup_reduce add %x : (f32) -> f32", "ds_swizzle_b32"),
        ("%r = arith.extf %x : f8E4M3FNUZ to f32", "v_cvt_f32_fp8"),
        ("%r = vector.transfer_read %m[%i, %i], %p : memref<64x64xf32>, vector<2x4xf32>", "global_store"),
        ("%r = vector.multi_reduction <add>, %v, %sum [1] : vector<2x4xf32> to vector<2xf32>", "v_pk_add_f32"),
        ("%m = memref.alloc() : memref<64xf32, 3>\nmemref.store %x, %m[%i] : memref<64xf32, 3>", "ds_write"),
        (
            "define amdgpu_kernel void @k() { ret void }\n!llvm.module.flags = !{!0}\n"
            '!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}',
            "s_endpgm",
        ),
        ("define amdgpu_kernel void @k() {\nbr label %ret\nret:\nret void\n}", "s_endpgm"),
        ("%d = gpu.block_dim x", "s_load_dword"),
        ("%y = math.tanh %x : f32", "v_exp_f32"),
        ("%y = math.sin %x : f32", "v_sin_f32"),
        ("define amdgpu_ps float @f(float %a) {\n%y = fadd float %a, 1.0\nret float %y\n}", "v_add_f32"),
        (
            "func.func @a(%p: !llvm.ptr<7>) {\n%x = llvm.load %p : !llvm.ptr<7> -> i32\nreturn\n}\n"
            "func.func @b() { return }",
            "buffer_load",
        ),
    ],
)
def test_inputs_survive_their_wrapping(source, instruction):
    assert any(line.startswith(instruction) for line in instructions(fv.lower(source, "gfx942").isa))


def test_sections_keep_their_lines_and_fail_alone():
    lowering = fv.lower("// RUN: mlir-opt\nrocdl.s.sleep 1\n// -----\nbad.op\n// -----\nrocdl.s.sleep 2", "gfx942")
    assert [(text.strip(), origin.line) for text, origin in lowering.panes["isa"].lines() if "s_sleep" in text] == [
        ("s_sleep 1", 2),
        ("s_sleep 2", 6),
    ]
    assert [(each.kind, each.line) for each in lowering.findings] == [("section-failed", 4)]


def test_the_isa_is_that_of_llvms_own_tools():
    module = (
        "gpu.module @m { llvm.func @k(%p: !llvm.ptr<1>) attributes {rocdl.kernel} {\n%t = rocdl.workitem.id.x : i32\n"
        "llvm.store %t, %p : i32, !llvm.ptr<1>\nllvm.return } }"
    )
    ir = run("mlir-translate-22", "--mlir-to-llvmir", text=module[15:-1]).stdout
    theirs = run(
        "llc-22",
        "-mtriple=amdgcn-amd-amdhsa",
        "-mcpu=gfx942",
        text=run("opt-22", "-O2", "-S", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", text=ir).stdout,
    )
    assert instructions(fv.lower(module, "gfx942").isa) == instructions(theirs.stdout)


@pytest.mark.parametrize(
    ("source", "marker"),
    [
        (LOAD + "rocdl.s.waitcnt 3952", "3952"),
        (FLYDSL, "s_waitcnt"),
        (EXAMPLES["LLVM IR: a wait that gets tightened"].source, "i32 3953"),
    ],
)
def test_every_pane_maps_back_to_the_source(source, marker):
    line = next(n for n, text in enumerate(source.split("\n"), 1) if marker in text)
    for pane in fv.lower(source, "gfx942").panes.values():
        assert any("waitcnt" in text for text, origin in pane.lines() if origin == (line, ""))


@pytest.mark.parametrize(
    ("source", "arch", "verdicts"),
    [
        ("amdgpu.memory_counter_wait load(2) store(3)", "gfx1100", [("weakened", "vmcnt(2) vscnt(3)", "vmcnt(5)")]),
        (EXAMPLES["LLVM IR: a wait that gets tightened"].source, "gfx942", [("tightened", "vmcnt(1)", "vmcnt(0)")]),
        (
            "rocdl.s.waitcnt 3953\nrocdl.s.waitcnt 49279",
            "gfx942",
            [("merged", each, "vmcnt(1) lgkmcnt(0)") for each in ("vmcnt(1)", "lgkmcnt(0)")],
        ),
        (
            EXAMPLES["Split counters"].source,
            "gfx1201",
            [("merged", each, "loadcnt(1) dscnt(3)") for each in ("loadcnt(1)", "dscnt(3)")],
        ),
        ("%no = arith.constant false\nscf.if %no {\nrocdl.s.waitcnt 3953\n}", "gfx942", [("dropped", "vmcnt(1)", "")]),
        (FLYDSL, "gfx1100", [("kept", "vmcnt(0) lgkmcnt(3)", "vmcnt(0) lgkmcnt(3)")]),
    ],
)
def test_asked_beside_emitted(source, arch, verdicts):
    assert [(each.verdict, each.asked, each.emitted) for each in fv.lower(source, arch).waits if each.asked] == verdicts


def test_added_waits_and_resources():
    lowering = fv.lower(EXAMPLES["LLVM IR: a wait that gets tightened"].source, "gfx942")
    assert [each.emitted for each in lowering.waits if each.verdict == "added"] == ["lgkmcnt(0)"] * 2
    assert [(each.name, each.lds_bytes, each.scratch_bytes) for each in lowering.resources] == [("copies", 4 * 128, 0)]


def test_flydsl_encodes_for_the_chosen_target():
    results = fv.lower_many(FLYDSL, ["gfx942", "gfx1100", "gfx1250"])
    assert "rocdl.s.waitcnt 880" in results["gfx942"].rocdl and "rocdl.s.waitcnt 55" in results["gfx1100"].rocdl
    assert isinstance(results["gfx1250"], fv.LoweringError) and results["gfx1250"].line == 9
    assert "src=1024xf32" in results["gfx942"].findings[0].message


def test_flydsl_arguments_come_from_the_script_or_the_user():
    host = "import torch\nx = torch.randn(8, 64).half().cuda()[0]\nlaunch(x, x)\nprint(x.sum())"
    scripted = fv.lower(FLYDSL + host, "gfx942")
    assert "v_add_f16" in scripted.isa and not kinds(scripted, "warning")
    assert "v_add_f64" in fv.lower(FLYDSL + host, "gfx942", arguments={"src": "8xf64", "dst": "8xf64"}).isa
    with pytest.raises(fv.LoweringError, match="No launcher has an argument named nope"):
        fv.lower(FLYDSL, "gfx942", arguments={"nope": 1})


def test_one_snippet_cannot_change_the_next():
    fv.lower(FLYDSL + "fx.rocdl.s_waitcnt = lambda **_: None", "gfx942")
    assert "lgkmcnt(3)" in fv.lower(FLYDSL, "gfx942").isa


@pytest.mark.parametrize(
    ("source", "arch", "words", "line"),
    [
        ("\nrocdl.s.wait.loadcnt 0", "gfx942", "gfx942 has no s_wait_loadcnt; use s_waitcnt", 2),
        ("rocdl.s.waitcnt 0", "gfx1250", "gfx1250 has no s_waitcnt", 1),
        (LOAD + "%y = arith.addf %x, %t : f32", "gfx942", "different type", 3),
        ("%y = math.erf %x : f32", "gfx942", "device library", 1),
        ('\nllvm.inline_asm has_side_effects "s_bogus 1", "" : () -> ()', "gfx942", "`s_bogus 1` does not assemble", 2),
        ('%r = llvm.inline_asm "s_nop 1", "=v,v,v" : () -> i32', "gfx942", "constraints", 1),
        (
            "@l = addrspace(3) global [99999 x i32] poison\ndefine amdgpu_kernel void @k() {\n"
            "store volatile i32 1, ptr addrspace(3) @l\nret void\n}",
            "gfx942",
            "399996 bytes of LDS",
            2,
        ),
        ("define i32 @f() {\n%x = add i32 %x, 1\nret i32 %x\n}", "gfx942", "not valid", 2),
        (
            "define void @f() {\ncall void @llvm.amdgcn.nope()\nret void\n}\ndeclare void @llvm.amdgcn.nope()",
            "gfx942",
            "no intrinsic",
            2,
        ),
        ("scf.execute_region {" * 20_000, "gfx942", "nests deeper", None),
        (SLOW, "gfx942", "limit", None),
        ("import os\nwhile True: pass", "gfx942", "limit of 2 seconds", None),
        ("import os\nos._exit(0)", "gfx942", "ended its own process", None),
        ("import sys\nsys.exit()", "gfx942", "exits", 2),
        ("import os\nx = bytearray(1 << 33)", "gfx942", "memory", 2),
        ("import os\ndef f(:", "gfx942", "SyntaxError", 2),
        (FLYDSL.replace("x + x", "x + nope"), "gfx942", "nope", 10),
        (" \n", "gfx942", "empty", None),
    ],
    ids=lambda given: str(given)[:30],
)
def test_faults_are_plain_errors_and_the_next_edit_works(source, arch, words, line):
    with pytest.raises(fv.LoweringError, match=words) as error:
        fv.lower(source, arch, timeout=2)
    assert error.value.line == line
    assert "global_load" in fv.lower(LOAD, arch).isa


def test_llvm_ir_that_does_not_parse_gets_its_line():
    program("llvm-as-22")
    with pytest.raises(fv.LoweringError, match="expected instruction opcode") as error:
        fv.lower("define void @f() {\n%x = adx i32 1, 1\nret void\n}", "gfx942")
    assert error.value.line == 2


def test_a_feature_suffix_does_not_reach_llvm():
    assert "global_load_b32" in fv.lower(LOAD, "gfx1100:xnack-").isa
    assert all(
        isinstance(each, fv.Lowering) for each in fv.lower_many(LOAD, [*SEVEN, "gfx11-generic", "gfx1310"]).values()
    )


@pytest.mark.parametrize("lowering", [fv.lower, fv.lower_many])
def test_an_interrupt_works(lowering):
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        lowering(SLOW, "gfx942")
    assert "global_load" in fv.lower(LOAD, "gfx942").isa


def test_no_worker_outlives_a_killed_kernel():
    script = f"import flyviz as fv; fv.lower({FLYDSL!r}, 'gfx942'); print(flush=True); fv.lower({SLOW!r}, 'gfx942')"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as kernel:
        kernel.stdout.readline()
        time.sleep(0.3)
        workers = psutil.Process(kernel.pid).children(recursive=True)
        kernel.kill()
    _, alive = psutil.wait_procs(workers, timeout=5)
    assert len(workers) >= 4 and all(each.status() == psutil.STATUS_ZOMBIE for each in alive)


def test_other_bindings_name_the_stages_that_they_lack(tmp_path, monkeypatch):
    """flydsl's own bindings, under upstream's name."""
    (tmp_path / "mlir.py").write_text(
        "import sys\nfrom flydsl._mlir import ir, passmanager\nfrom flydsl._mlir.dialects import gpu, llvm\n"
        "sys.modules.update({name[8:]: each for name, each in sys.modules.items() if name[:13] == 'flydsl._mlir.'})"
    )
    monkeypatch.setenv("FLYVIZ_MLIR", str(tmp_path))
    lowering = fv.lower(LOAD, "gfx942")
    assert "global_load" in lowering.isa and lowering.optimized is None and "optimized" in lowering.missing
    monkeypatch.setenv("FLYVIZ_MLIR", str(Path(__file__).parent))
    with pytest.raises(fv.LoweringError, match="No module named 'mlir'"):
        fv.lower(LOAD, "gfx942")


def test_the_magic():
    from IPython import InteractiveShell

    shell = InteractiveShell.instance()
    shell.run_line_magic("load_ext", "flyviz")
    results = shell.run_cell_magic("lower", "gfx942 gfx1201", "rocdl.s.wait.dscnt 1")
    assert isinstance(results["gfx942"], fv.LoweringError) and "s_wait_dscnt 0x1" in results["gfx1201"].isa


def kernel(*lines, attributes=""):
    return "\n".join([f"define amdgpu_kernel void @k(ptr addrspace(1) %p) {attributes} {{", *lines, "ret void", "}"])


def test_a_functions_own_target_does_not_win():
    source = kernel("store i32 1, ptr addrspace(1) %p", attributes="#0") + '\nattributes #0 = { "target-cpu"="gfx942" }'
    lowering = fv.lower(source, "gfx1201")
    assert "s_wait_kmcnt" in lowering.isa and kinds(lowering) == ["retargeted"]


@pytest.mark.parametrize(
    ("source", "arch", "verdicts"),
    [
        (
            kernel("store volatile i32 1, ptr addrspace(1) %p", "call void @llvm.amdgcn.s.waitcnt(i32 3952)"),
            "gfx942",
            ["added", "kept"],
        ),
        (
            kernel(r'call void asm sideeffect "s_waitcnt vmcnt(1)\0As_nop 0\0As_waitcnt vmcnt(0)", ""()'),
            "gfx942",
            ["kept", "kept"],
        ),
        (kernel('call void asm sideeffect "s_waitcnt vmcnt($0)", "n"(i32 2)'), "gfx942", ["kept"]),
        ("rocdl.s.sleep 1 rocdl.s.waitcnt 3952", "gfx942", ["kept"]),
        ("rocdl.s.waitcnt 64567", "gfx1201", ["tightened"]),
    ],
)
def test_the_users_waits_are_recognised_wherever_they_end_up(source, arch, verdicts):
    assert [each.verdict for each in fv.lower(source, arch).waits] == verdicts


def test_what_cannot_be_kept_alive_is_named():
    lowering = fv.lower("scf.if %c {\n%v = memref.load %m[%i] : memref<4xf32>\n}", "gfx942")
    assert [(each.kind, each.line) for each in lowering.findings] == [("unused-result", 2)]
    with pytest.raises(fv.LoweringError, match="malloc"):
        fv.lower("%m = memref.alloc() : memref<64xf32>", "gfx942")


def test_two_workers_give_what_one_does():
    source = "%x = memref.load %m[%i] : memref<4xf32>"
    assert fv.lower(source, "gfx942", cores=2).panes == fv.lower(source, "gfx942", cores=1).panes


def verdicts(source, arch="gfx942"):
    return [(each.verdict, each.line) for each in fv.lower(source, arch).waits if each.asked]


@pytest.mark.parametrize(
    "source",
    [
        'func.func @k() {\namdgpu.memory_counter_wait load(1) loc(#a)\nreturn loc("f(.py":1:3)\n}\n#a = loc("f":9:3)',
        '\n"amdgpu.memory_counter_wait"() <{load = 1 : i32}> : () -> ()',
        "define amdgpu_kernel void @k(i32 %a) {\ncall void\n @llvm.amdgcn.s.waitcnt(\n i32 3953)\nret void\n}",
        "\ndefine amdgpu_kernel void @k() { call void @llvm.amdgcn.s.waitcnt(i32 3953)\nret void }",
    ],
)
def test_a_wait_is_traced_however_its_source_is_laid_out(source):
    assert verdicts(source) == [("kept", 2)]


def test_a_wrapped_head_keeps_its_line_maps():
    source = "define amdgpu_kernel void\n@k(i32 %a,\n i32 %b)\n{\ncall void @llvm.amdgcn.s.sleep(i32 3)\nret void\n}"
    assert ("\ts_sleep 3", (5, "")) in fv.lower(source, "gfx942").panes["isa"].lines()


def test_a_wait_that_was_not_compiled_is_not_merged():
    source = "amdgpu.memory_counter_wait load(1)\nfoo.bar\n// -----\namdgpu.memory_counter_wait load(1) ds(0)"
    assert verdicts(source) == [("kept", 4), ("dropped", 1)]


def test_each_section_has_its_resources():
    loading, idle = fv.lower(f"{LOAD}// -----\nrocdl.s.waitcnt 0", "gfx942").resources
    assert loading.vgprs > idle.vgprs


def test_a_section_that_aborts_the_compiler_fails_alone():
    lowering = fv.lower("rocdl.s.wait.dscnt 0\n// -----\nrocdl.s.sleep 2", "gfx942")
    assert "s_sleep 2" in lowering.isa and ("section-failed", 1) in [(f.kind, f.line) for f in lowering.findings]


def test_an_lds_store_that_nothing_reads_survives_or_is_named():
    lds = "memref<64xf32, #gpu.address_space<workgroup>>"
    store = f"memref.store %x, %m[%i] : {lds}"
    bare = f'memref.global "private" @l : {lds}\n%m = memref.get_global @l : {lds}\n{store}'
    assert "ds_write" in fv.lower(bare, "gfx942").isa
    kernel = (
        f"gpu.module @m {{ gpu.func @k(%x: f32, %i: index) workgroup(%m: {lds}) kernel {{\n{store}\ngpu.return }} }}"
    )
    assert "unused-store" in kinds(fv.lower(kernel, "gfx942"))


def test_an_lds_allocation_keeps_its_alignment():
    source = "%m = memref.alloc() {alignment = 128} : T\nmemref.store %x, %m[%i] : T\nmemref.dealloc %m : T"
    lowering = fv.lower(source.replace("T", "memref<64xf32, #gpu.address_space<workgroup>>"), "gfx942")
    assert "align 128" in lowering.llvm and lowering.resources[0].lds_bytes == 256


def test_wave64_on_rdna():
    def is_wave32(source, **options):
        return ".amdhsa_wavefront_size32 1" in fv.lower(source, "gfx1100", **options).isa

    own = 'gpu.module @m [#rocdl.target<chip = "gfx1100", flags = {wave64}>] { gpu.func @k() kernel { gpu.return } }'
    assert is_wave32(LOAD) and not is_wave32(LOAD, wave_size=64) and not is_wave32(own)
    assert is_wave32(f"// {own}\n{LOAD}")
    with pytest.raises(fv.LoweringError, match="wave_size"):
        fv.lower(LOAD, "gfx942", wave_size=32)


def test_a_script_that_stops_after_a_launch_says_why():
    launch = "\nimport torch\na = torch.empty(64)\nfor _ in range(5): launch(a, a)\n"
    assert "lanch" in fv.lower(FLYDSL + launch + "lanch(a, a)", "gfx942").findings[0].message
    assert "repeating" in fv.lower(FLYDSL + launch + "while True: launch(a, a)", "gfx942").findings[0].message
    assert not kinds(fv.lower(FLYDSL + launch, "gfx942"))
    (finding,) = fv.lower(FLYDSL + launch + "a.sum()", "gfx942").findings
    assert finding.kind == "launch-not-reached" and "Tensor.sum" in finding.message


def test_an_explorer_imports_from_its_files_folder(tmp_path):
    (tmp_path / "helper.py").write_text("N = 5")
    (tmp_path / "k.py").write_text("from helper import N\n" + FLYDSL.replace("lgkmcnt=3", "lgkmcnt=N"))
    assert fv.Explorer(tmp_path / "k.py").result["gfx942"].waits[-1].asked == "vmcnt(0) lgkmcnt(5)"


def test_inline_assembly_of_several_lines_is_shown_whole():
    source = 'define amdgpu_kernel void @k() {\ncall void asm sideeffect "\ns_nop 1\n  s_nop 2", ""()\nret void\n}'
    assert "\ns_nop 1\n  s_nop 2\n" in str(fv.lower(source, "gfx942"))


def test_an_error_that_llvm_only_prints_is_seen_however_much_it_has_printed():
    def inline(*lines):
        code = r"\0A".join(lines)
        return f'llvm.inline_asm has_side_effects "{code}", "" : () -> ()'

    chatter = [f".warning \\22{'x' * 200}\\22"] * 400
    for snippet in (
        inline(*["s_no_such_thing"] * 2000),
        inline("s_no_such_thing"),
        inline(*chatter, "s_no_such_thing"),
    ):
        with pytest.raises(fv.LoweringError):
            fv.lower(snippet, "gfx942", cores=1)
