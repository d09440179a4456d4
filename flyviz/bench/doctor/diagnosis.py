"""What the doctor found."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from flyviz.bench.results.study import Study
from flyviz.findings import FlyvizError

Status = Literal["ok", "missing", "broken", "untried"]


class Check(NamedTuple):
    subject: str
    status: Status
    detail: str

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    def record(self) -> dict[str, Any]:
        return {"subject": self.subject, "ok": self.ok, "detail": self.detail, "status": self.status}

    def __str__(self) -> str:
        return f"{self.status:7}  {self.subject}: {self.detail}"


@dataclass
class Diagnosis:
    checks: list[Check]
    devices: list[dict[str, Any]] = field(default_factory=list)  # every GPU that HIP sees
    studies: list[Study] = field(default_factory=list)  # each named for the check that ran it


def cause_of(failure: Exception) -> str:
    """A broken installation can fail in any way, and the other checks must still run."""
    return str(failure) if isinstance(failure, FlyvizError) else f"{type(failure).__name__}: {failure}"
