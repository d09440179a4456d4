"""The high half of each instruction word whose low half is an encoding (from llvm-mc 22)."""

from flyviz.generations import GFX9, GFX10, GFX12, GFX125, RDNA3, RDNA4
from flyviz.targets import Target

_ROWS = (
    (GFX9 | GFX10, "bf80=s_nop bf8c=s_waitcnt bf8e=s_sleep bf8f=s_setprio bf90=s_sendmsg bf91=s_sendmsg"),
    (GFX10, "bfa1=s_clause bfa3=depctr bfa4=s_round_mode bfa5=s_denorm_mode b080=s_version"),
    (GFX10, "bbfd=s_waitcnt_vscnt bc7d=s_waitcnt_vmcnt bcfd=s_waitcnt_expcnt bd7d=s_waitcnt_lgkmcnt"),
    (RDNA3, "bc7c=s_waitcnt_vscnt bcfc=s_waitcnt_vmcnt bd7c=s_waitcnt_expcnt bdfc=s_waitcnt_lgkmcnt"),
    (RDNA3 | GFX12, "bf80=s_nop bf83=s_sleep bf85=s_clause bf87=s_delay_alu bf88=depctr bf91=s_round_mode"),
    (RDNA3 | GFX12, "bf92=s_denorm_mode bfb5=s_setprio bfb6=s_sendmsg bfb7=s_sendmsg b080=s_version"),
    (RDNA3 | RDNA4, "bf89=s_waitcnt bf8b=s_wait_event"),
    (GFX12, "bf94=barrier_id bfc0=s_wait_loadcnt bfc1=s_wait_storecnt bfc6=s_wait_dscnt bfc7=s_wait_kmcnt"),
    (GFX12, "bfc8=s_wait_loadcnt_dscnt bfc9=s_wait_storecnt_dscnt"),
    (RDNA4, "bfc2=s_wait_samplecnt bfc3=s_wait_bvhcnt bfc4=s_wait_expcnt"),
    (GFX125, "bf84=s_monitor_sleep bf86=s_set_vgpr_msb bfbe=s_setprio_inc_wg"),
    (GFX125, "bfc5=s_wait_xcnt bfca=s_wait_asynccnt bfcb=s_wait_tensorcnt"),
)
OPCODES = [(on, int(item[:4], 16), item[5:]) for on, items in _ROWS for item in items.split()]
_BRANCHES = {GFX9 | GFX10: (0xBF82, *range(0xBF84, 0xBF8A)), RDNA3 | GFX12: tuple(range(0xBFA0, 0xBFA7))}


def encoding_of(word: int, gpu: Target) -> str | None:
    return next((name for on, half, name in OPCODES if half == word >> 16 and gpu.generation in on), None)


def is_branch(word: int, gpu: Target) -> bool:
    return any(gpu.generation in on and word >> 16 in halves for on, halves in _BRANCHES.items())
