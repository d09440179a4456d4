"""What a test may ask of the stand-in. It arrives as JSON in STAND_IN_HIP."""

from dataclasses import dataclass, field

# In cycles, and all invented. A load hits in the nearest cache that holds its whole buffer.
PLANTED = {
    "L1": 137,
    "L2": 311,
    "L3": 523,
    "DRAM": 977,
    "L1 bytes": 4096,
    "L2 bytes": 16384,
    "L3 bytes": 0,
    "LDS": 61,
    "LDS pass": 3,
    "scalar": 73,
    "store": 419,
    "copy": 33,
    "tensor": 200,
    "issue": 2,
    "return gap": 20,
    "MHz": 1700,
}


@dataclass
class Settings:
    archs: list[str]
    log: str
    planted: dict[str, float] = field(default_factory=dict)  # in place of PLANTED's
    name: str = "Stand-in"
    free: int = 1 << 30
    wall_clock_khz: int | None = None  # what HIP reports, if not the true rate

    # Trouble. Each names the HIP call that meets it, from the start, or once `after` launches of a study's kernel
    # have ended and another has begun.
    fail: str = ""
    abort: str = ""
    hang: str = ""  # it adds the line "hung" to the log
    after: int = 0

    noise: float = 0  # the standard deviation of each access, in cycles
    launch_noise: float = 0  # and of an offset that all the accesses of a launch share
    seed: int = 0

    ramp: int = 0  # the launches that must fill the GPU for an idle clock to reach its top; see clock.py
    drift: float = 0  # the fraction that the clock gains with each launch of a study's kernel
    wobble: float = 0  # the fraction that it loses in every other launch

    def __post_init__(self):
        self.planted = PLANTED | self.planted
