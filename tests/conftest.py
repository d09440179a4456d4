import os
import signal

import pytest
from hypothesis import settings
from stand_in.fixtures import plug_in, stand_in_rocm  # noqa: F401

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("quick")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts its background jobs deaf to it


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("FLYVIZ_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Nothing may skip here: {report.longrepr}"
    return report


@pytest.fixture
def no_llvm_tools(monkeypatch):
    monkeypatch.setattr("flyviz.tools.find", lambda name: None)
