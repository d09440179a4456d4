"""Files as people save them, hostile sizes, markup, and seeded fuzzing."""

import contextlib
import json
import random
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pytest
from oracles import needs_flydsl
from scanners.test_scan import GUARDED, LDS_DONE

import flyviz as fv
from flyviz.analysis.examples import PIPELINED_LOOP
from flyviz.bench.results.study import study_from
from flyviz.views import review

SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "tabs": lambda text: re.sub(r"(?m)^ +|(?<=,) ", "\t", text).encode(),
    "colours": lambda text: re.sub(r"\w+_\w+", "\x1b[1;32m\\g<0>\x1b[0m", text).encode(),
    "tput colours": lambda text: re.sub(r"\w+_\w+", "\x1b[1m\\g<0>\x1b(B\x1b[m", text).encode(),
    "quoted": lambda text: re.sub(r"(?m)^(?=.|\n)", "> ", text).encode(),
    "numbered": lambda text: "".join(f"{n:6}\t{line}" for n, line in enumerate(text.splitlines(True), 1)).encode(),
    "latin-1 comment": lambda text: text.replace("\n", " // é\n", 1).encode("latin-1"),
    "fence": lambda text: f"```text\n{text}\n```\n".encode(),
    "prompt": lambda text: f"me@box:~/k$ cat file\n{text}\nme@box:~/k$ ".encode(),
}
READERS = {
    "explain": (
        PIPELINED_LOOP,
        lambda path: (
            [(w.limits, len(w.retires), w.loosest) for w in fv.explain(path).waits] * fv.explain(path).complete
        ),
    ),
    "scan": (GUARDED, lambda path: [use.value for use in fv.scan(path, "gfx1100")]),
    "lower": ("%t = gpu.thread_id x\n  rocdl.s.sleep 1", lambda path: fv.lower(path, "gfx942").isa),
}


@needs_flydsl
@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("reader", READERS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(reader, saved, tmp_path):
    text, read = READERS[reader]
    (tmp_path / "clean").write_text(text)
    (tmp_path / "saved").write_bytes(SAVED[saved](text))
    assert read(tmp_path / "saved") == read(tmp_path / "clean") and read(tmp_path / "clean")


def test_letter_case_and_a_title_do_not_matter():
    body = PIPELINED_LOOP.partition("\n")[2]
    report = fv.explain(f"My kernel, second try\n{body.upper()}", "gfx942")
    assert report.complete and [each.retires for each in report.waits] == [
        each.retires for each in fv.explain(PIPELINED_LOOP).waits
    ]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("fv.decode('s_waitcnt', '1<<10**9', 'gfx942')", "not a constant"),
        ("fv.scan('rocdl.s_waitcnt(1<<10**9)', 'gfx942')", "out of range"),
        ("fv.scan('rocdl.s_waitcnt(9**9**9)', 'gfx942')", "out of range"),
        ("fv.decode('s_waitcnt', '(' * 5000 + '1' + ')' * 5000, 'gfx942')", "limit"),
        ("fv.scan('s_waitcnt ' + '(' * 900 + '1' + ')' * 900, 'gfx942')", "nests deeper"),
        ("fv.scan('x' * 100_000_000, 'gfx942')", "Line 1 is over the limit"),
        ("fv.explain('x' * 100_000_000, 'gfx942')", "Line 1 is over the limit"),
        ("fv.explain('.rept 100000\\n.rept 100000\\ns_nop 0\\n.endr\\n.endr', 'gfx942')", "repeats its block"),
        ("fv.explain('.set a, b\\n.set b, a\\nv_mov_b32 v[a], 0', 'gfx942')", "INCOMPLETE"),
        ("fv.scan('#define A A A\\n__builtin_amdgcn_s_waitcnt(A)', 'gfx942')", "refers to itself"),
        *((f"fv.scan({piece!r} * 20_000, 'gfx942', language={language!r})", "") for piece, language in [
            ("rsrc", "hip"), ('asm(R"(x ', "hip"), ("for a rocdl.s_nop(1)", "flydsl"),
            ("BF8CC07F ", "dump"), ("/* ; ", "asm"), ("%a: i1", "mlir"),
        ]),
    ],
)  # fmt: skip
def test_input_past_a_limit_is_refused_under_caps_on_memory_and_processor_time(call, words):
    script = f"""import resource, flyviz as fv
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)), resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
try: print({call})
except fv.FlyvizError as error: print(error)"""
    assert words in subprocess.check_output([sys.executable, "-c", script], text=True)


MARKUP = "--><img src=x onerror=alert(1)>"


def assert_inert(*pages):
    images = [unquote(image) for page in pages for image in re.findall("data:image/svg[^']*", page)]
    pages = (*pages, *images)
    assert any("&lt;img" in page for page in pages) and not any(MARKUP in page for page in pages)


def regions(widget):
    still = widget._repr_mimebundle_()[0]["text/html"]
    return widget.controls, widget.editor, widget.problem, widget.main, widget.detail, widget.extras, still


def test_markup_stays_text():
    inspector = fv.Inspector(f"s_nop 1 ; </textarea>{MARKUP}\ns_sleep {MARKUP}")
    inspector.act("search", value=f'">{MARKUP}')
    assert_inert(*regions(inspector), fv.scan(f"s_sleep {MARKUP}", "gfx942")._repr_html_())
    report = fv.explain(
        f'.file 1 "{MARKUP}"\n0000000000001000 <{MARKUP}>:\n.loc 1 2\ns_waitcnt 0\nv_nop {MARKUP}\n' * 60, "gfx942"
    )
    assert_inert(
        *regions(fv.Timeline(report)),
        report._repr_html_(),
        review.page(report, MARKUP),
        fv.diff(report, fv.explain("s_nop 0", "gfx942"))._repr_html_(),
    )
    study = replace(fv.measure("counters", "model:MI300X"), device={"name": f"$\\bad{{$ {MARKUP}", "arch": MARKUP})
    assert_inert(*regions(fv.LatencyLab(study)), study._repr_html_())


@needs_flydsl
def test_markup_in_a_snippet_or_a_compiler_message_stays_text():
    explorer = fv.Explorer(f'llvm.inline_asm has_side_effects "; {MARKUP}", "" : () -> ()')
    explorer.source = f'llvm.inline_asm has_side_effects "{MARKUP}", "" : () -> ()'
    assert_inert(*regions(explorer))
    assert_inert(explorer.problem)


SEEDS = [
    *LDS_DONE,
    GUARDED,
    PIPELINED_LOOP,
    "s_getreg_b32 s0, hwreg(HW_REG_MODE, 4, 4)\ns_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 3)\n"
    "s_wait_event { export_ready: 1 }",
    'v_mov_b32_dpp v0, v1 quad_perm:[0,1,2,3]\nds_swizzle_b32 v0, v0 offset:swizzle(BITMASK_PERM,"01pip")\nrow_shr:1',
    "s_set_vgpr_msb 0x41\ns_setreg_imm32_b32 hwreg(1, 25, 1), 1\nglobal_load_b32 v1, v[2:3], "
    "off th:TH_LOAD_NT scope:SCOPE_DEV",
    ".set n, 2\ns_mov_b32 s3, 0x27000\nbuffer_load_dword v[n], off, s[0:3], 0\ns_branch 1 // 000000001600: BF820001",
    "int4 srd = {1, 2, 3, 0x27000}; s0: f520c000 s1: 0 s2: 0 s3: 0",
    "{0x1000, 0, 4096, 0x31014000}",
    "%a = arith.constant 3 : i32 padShared(%a every %a) rocdl.sched.barrier valu|"
    "salu rocdl.raw.ptr.buffer.load %r, gfx942<nt>",
    "call void @llvm.amdgcn.tensor.load.to.lds(<4 x i32> <i32 1, i32 0, i32 0, i32 2>, <8 x i32> %a, i32 0)",
    '{"code": [["; k", 0, 0, "", 2, 0, 0, 0, 0, 0], ["s_waitcnt vmcnt(0)", 0, 1, "", 2, 4, 1, 5, 5, 0]]}',
    'CodeObj,Vaddr,Instruction,Hitcount,Latency,Stall,Idle,Source\n2,4,"s_cbranch_scc1 65535",1,5,5,0,',
]
PIECES = [
    *"()[]{},:;=-~\"'\n\\#.|%<> 019",
    "0x",
    "mode",
    "::",
    "/*",
    "1e9",
    "9" * 5000,
    "²",
    "hwreg(",
    "null",
    ".endif",
    ".else",
    "#endif",
]
FINDS = ["; encoding: [0xzz,0xc0,0x8c,0xbf]", "rocdl.s_waitcnt(mode=1)", 'rocdl.sched_barrier("mode")']


def mutated(chance, text):
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(text) + 1)
        other = chance.choice(SEEDS)
        piece = chance.choice(
            [chance.choice(PIECES), "", other[chance.randrange(len(other)) :][: chance.randrange(12)]]
        )
        text = text[:at] + piece + text[at + chance.choice([0, 1, 1, 5]) :]
    return text


def test_only_flyviz_errors_escape_the_parsers(rounds=4000, seed=1):
    chance, answers = random.Random(seed), 0
    for text in [*FINDS, *(mutated(chance, chance.choice(SEEDS)) for _ in range(rounds))]:
        arch = chance.choice(["gfx942", "gfx1100", "gfx1201", "gfx1250", "gfx1310"])
        for read in (fv.scan, fv.explain, lambda text, arch: fv.decode("buffer_rsrc", text, arch)):
            with contextlib.suppress(fv.FlyvizError):
                answers += bool(str(read(text, arch)))
    assert answers > rounds


def test_only_flyviz_errors_escape_from_study_files():
    chance, opened = random.Random(2), 0
    for _ in range(400):
        holder = data = json.loads((Path(__file__).parent / "bench/results/released/working_set.json").read_text())
        while isinstance(
            inner := holder[key := chance.choice(list(holder) if isinstance(holder, dict) else [0, -1])], dict | list
        ):
            if chance.random() < 0.3:
                break
            holder = inner
        holder[key] = chance.choice([None, "x", -1, 0, 1e308, float("nan"), [], {}, [[]], True, 10**400])
        with contextlib.suppress(fv.FlyvizError):
            study = study_from(json.dumps(data), "a.json")
            assert str(study) and study.to_csv() and study.to_json() and (opened % 10 or study._repr_html_())
            opened += 1
    assert 20 < opened < 380


def test_a_csv_whose_columns_were_moved_and_renamed_reads_the_same():
    rows = ["Stall,Instruction,Code Obj,Vaddr,Hit_Count,Latency", "0,s_nop 0,2,0,1,4", "90,s_waitcnt 0,2,4,1,94"]
    report = fv.explain("\n".join(rows), "gfx942")
    assert report.complete and [wait.stall for wait in report.waits] == [90]


def test_a_call_past_the_limit_is_not_passed_over_in_silence():
    (use,) = fv.scan(f"__builtin_amdgcn_s_waitcnt({' ' * 5000}0);", "gfx942")
    assert use.value is None and "4,000" in use.findings[0].message
