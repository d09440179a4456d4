import pytest
from jupyter_lab import running_lab
from oracles import program
from playwright.sync_api import expect

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    with running_lab(tmp_path_factory.mktemp("jupyter"), program("chromium")) as running:
        yield running
