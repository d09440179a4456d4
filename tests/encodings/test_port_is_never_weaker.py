"""Every wait and policy between every two generations, judged by a queue simulator and by what llc emits."""

import itertools
import re

import pytest
from oracles import NINE, encodings, kinds, run

import flyviz as fv
from flyviz.encodings.porting import Context, translate

# From the ISA manuals: the counter on which each kind of operation counts. The last two tests hold it to LLVM.
_GFX9 = {"load": "vmcnt", "store": "vmcnt", "copy": "vmcnt", "lds": "lgkmcnt", "scalar": "lgkmcnt", "export": "expcnt"}
_GFX10 = {**_GFX9, "store": "vscnt", "sample": "vmcnt"}
_GFX12 = {"load": "loadcnt", "store": "storecnt", "lds": "dscnt", "scalar": "kmcnt"}
COUNTED_ON = {
    "gfx900": {**_GFX9, "sample": "vmcnt"},
    "gfx90a": {**_GFX9, "sample": "vmcnt"},
    "gfx942": _GFX9,
    "gfx950": _GFX9,
    "gfx1010": {**_GFX10, "bvh": "vmcnt"},  # gfx1013 has the queries
    "gfx1030": {**_GFX10, "bvh": "vmcnt"},
    "gfx1100": {kind: counter for kind, counter in {**_GFX10, "bvh": "vmcnt"}.items() if kind != "copy"},
    "gfx1201": {**_GFX12, "sample": "samplecnt", "bvh": "bvhcnt", "export": "expcnt"},
    "gfx1250": {**_GFX12, "copy": "asynccnt", "tensor": "tensorcnt"},
    "gfx1310": {**_GFX12, "copy": "asynccnt", "tensor": "tensorcnt", "sample": "samplecnt", "export": "expcnt"},
}
UNORDERED = ("scalar", "export")


def limits_in(code):
    """Read from the text, so that the spelling is judged too."""
    limits = re.findall(r"(\w+cnt)\((\d+)\)", code) + re.findall(r"s_wait(?:cnt)?_([a-z]+) (?:null, )?(\d+)", code)
    for counter, both in re.findall(r"s_wait_([a-z]+)_dscnt (\w+)", code):
        limits += [(counter, int(both, 0) >> 8), ("dscnt", int(both, 0) & 63)]
    return {counter: int(count) for counter, count in limits if int(count) != 63}


def surely_finished(operations, limits, arch):
    finished = set()
    for counter, count in limits.items():
        queue = [place for place, kind in enumerate(operations) if COUNTED_ON[arch][kind] == counter]
        if count:  # those that keep no order may be the ones that finished
            queue = [place for place in queue if operations[place] not in UNORDERED][:-count]
        finished.update(queue)
    return finished


def waits_of(arch):
    for name, layout in fv.layouts(arch).items():
        counters = [field for field in layout.fields if field.name in COUNTED_ON[arch].values()]
        if name.startswith("s_wait") and (name, arch) != ("s_waitcnt", "gfx1201"):
            for field, count in itertools.product(counters, (0, 1, 2, 6, 14, 30, 62)):
                if count < field.max:
                    yield fv.encode(name, arch, **{field.name: count}), {field.name: count}


@pytest.mark.parametrize("here", COUNTED_ON)
def test_whatever_the_old_wait_finished_the_new_one_does(here):
    for (value, limits), there in itertools.product(waits_of(here), COUNTED_ON):
        ((counter, count),) = limits.items()
        ported = limits_in(fv.port(value, there).code())
        shared = [kind for kind in COUNTED_ON[there] if COUNTED_ON[here].get(kind) == counter]
        for oldest, older, newer in itertools.product(shared, repeat=3):
            operations = [oldest, older, *[newer] * count]
            finished = surely_finished(operations, ported, there)
            assert surely_finished(operations, limits, here) <= finished, (limits, there, operations)
        assert {COUNTED_ON[there][kind] for kind in shared} <= set(ported), (limits, there)


def test_a_count_is_kept_where_that_is_safe():
    assert fv.port(fv.encode("s_waitcnt", "gfx1100", vmcnt=3), "gfx1250").code() == "s_wait_loadcnt 3"
    assert fv.port(fv.encode("s_wait_asynccnt", "gfx1250", asynccnt=3), "gfx950").code() == "s_waitcnt vmcnt(3)"
    assert fv.port(fv.encode("s_waitcnt", "gfx942", lgkmcnt=3), "gfx1250").code() == "s_wait_dscnt 3\ns_wait_kmcnt 0"


@pytest.mark.parametrize(("here", "counter"), [("gfx1100", "vmcnt"), ("gfx1030", "lgkmcnt")])
def test_a_count_drains_on_gfx9_as_llc_does_past_a_flat_load(here, counter):
    space = 1 if counter == "vmcnt" else 3
    module = (
        f"define amdgpu_ps float @f(ptr addrspace({space}) %p, ptr %q) {{\n%x = load float, ptr addrspace({space}) %p\n"
        "call void @llvm.amdgcn.sched.barrier(i32 0)\n%y = load float, ptr %q\n"
        "call void @llvm.amdgcn.sched.barrier(i32 0)\n%z = fadd float %x, 1.0\n"
        "call void @llvm.amdgcn.sched.barrier(i32 0)\n%r = fadd float %z, %y\nret float %r\n}"
    )
    old, new = (
        int(re.search(rf"{counter}\((\d+)", run("llc-22", "-mtriple=amdgcn", f"-mcpu={arch}", text=module).stdout)[1])
        for arch in (here, "gfx942")
    )
    assert (old, new) == (1, 0)
    patched = fv.port_source(f'asm volatile("s_waitcnt {counter}({old})");', here, "gfx942").text
    assert patched == f'asm volatile("s_waitcnt {counter}({new})");'


def test_a_note_says_what_may_be_dropped():
    ported = fv.port(fv.encode("s_waitcnt", "gfx950", vmcnt=0), "gfx1250")
    assert ported.code() == "s_wait_loadcnt 0\ns_wait_storecnt 0\ns_wait_asynccnt 0"
    assert "loadcnt if it guards no loads" in ported.findings[0].message
    assert "asynccnt if it guards no copies to LDS" in ported.findings[0].message and not kinds(ported, "warning")


@pytest.mark.parametrize("counter", ["asynccnt", "tensorcnt"])
def test_a_copy_in_either_direction_has_its_stand_ins_drained(counter):
    ported = fv.port(fv.encode(f"s_wait_{counter}", "gfx1250", **{counter: 2}), "gfx1201")
    assert limits_in(ported.code()) == {"loadcnt": 0, "storecnt": 0, "dscnt": 0}


_USED = "define amdgpu_ps float @f({}) {{\n{}\n%r = fadd float %x, %y\nret float %r\n}}"
_SAMPLE = (
    "call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %y, <8 x i32> %p, <4 x i32> %s, i1 0, i32 0, i32 0)"
)
_BVH = (
    "call <4 x i32> @llvm.amdgcn.image.bvh.intersect.ray.i32.v3f32"
    "(i32 %p, float %y, <3 x float> %v, <3 x float> %v, <3 x float> %v, <4 x i32> %s)"
)
OPERATIONS = {
    "load": _USED.format("ptr addrspace(1) %p, float %y", "%x = load float, ptr addrspace(1) %p"),
    "lds": _USED.format("ptr addrspace(3) %p, float %y", "%x = load float, ptr addrspace(3) %p"),
    "scalar": _USED.format("ptr addrspace(4) inreg %p, float %y", "%x = load float, ptr addrspace(4) %p"),
    "sample": _USED.format("<8 x i32> inreg %p, <4 x i32> inreg %s, float %y", f"%x = {_SAMPLE}"),
    "bvh": _USED.format(
        "i32 %p, <4 x i32> inreg %s, float %y, <3 x float> %v",
        f"%h = {_BVH}\n%i = extractelement <4 x i32> %h, i32 0\n%x = bitcast i32 %i to float",
    ),
    "store": "define amdgpu_ps void @f(ptr addrspace(1) %p) {\nstore volatile i32 1, ptr addrspace(1) %p\nret void\n}",
}


@pytest.mark.parametrize("arch", NINE)
def test_the_simulator_counts_as_llc_does(arch):
    tried = [kind for kind in OPERATIONS if kind in COUNTED_ON[arch] and (kind, arch) != ("bvh", "gfx1010")]
    module = "\n".join(OPERATIONS[kind].replace("@f(", f"@{kind}(") for kind in tried)
    done = run("llc-22", "-mtriple=amdgcn-amd-amdpal", f"-mcpu={arch}", text=module)
    assert not done.returncode, done.stderr
    for kind in tried:
        body = done.stdout.partition(f"\n{kind}:")[2].partition(".Lfunc_end")[0].replace("0x0", "0")
        assert set(limits_in(body)) - {"xcnt"} == {COUNTED_ON[arch][kind]}, body


@pytest.mark.parametrize("there", NINE)
def test_every_ported_wait_assembles(there):
    lines = {line for here in NINE for value, _ in waits_of(here) for line in fv.port(value, there).code().splitlines()}
    assert None not in encodings(there, sorted(lines))


SCOPES = {"workgroup": 'syncscope("workgroup")', "agent": 'syncscope("agent")', "system": ""}
ACCESSES = {
    "load": "%x = load atomic i32, ptr addrspace(1) %p {} monotonic, align 4",
    "store": "store atomic i32 %y, ptr addrspace(1) %p {} monotonic, align 4\n%x = add i32 %y, 0",
    "atomic": "%x = atomicrmw add ptr addrspace(1) %p, i32 %y {} monotonic, !amdgpu.no.remote.memory !{{}}",
}


def policies_from_llc(arch):
    """By access and scope: the policy that LLVM's memory model gives it."""
    cases = list(itertools.product(ACCESSES, SCOPES))
    module = "\n".join(
        f"define i32 @f{n}(ptr addrspace(1) %p, i32 %y) {{\n{ACCESSES[access].format(SCOPES[scope])}\nret i32 %x\n}}"
        for n, (access, scope) in enumerate(cases)
    )
    isa = run("llc-22", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={arch}", text=module).stdout
    for case, line in zip(cases, re.findall(r"global_(?:load|store|atomic)_.*", isa), strict=True):
        uses = fv.scan(line, arch)
        yield case, uses[0].value if uses else fv.decode("cache_policy", 0, arch, case[0])


def width(value):
    """Grows with the scope, on any one GPU."""
    fields = value.fields
    if value.mode == "atomic":
        return fields.get("scope", fields.get("sc1", 0))
    return (
        fields.get("scope", 0)
        + fields.get("sc0", 0)
        + 2 * fields.get("sc1", 0)
        + fields.get("glc", 0)
        + fields.get("dlc", 0)
    )


def test_a_policy_keeps_the_scope_that_llvm_gave_it():
    policies = {arch: dict(policies_from_llc(arch)) for arch in NINE}
    for here, there in itertools.permutations(NINE, 2):
        for case, value in policies[here].items():
            # With no bits a load is any plain one, and whether a workgroup needs more is a matter of mode.
            if value.bits or case[0] == "store":
                (ported,) = translate(value, fv.target(there), Context(may_be_atomic_store=True)).values
                if case[1] != "workgroup" or case[0] == "load":
                    assert width(ported) >= width(policies[there][case]), (here, there, case)
