"""A real JupyterLab in a real Chromium, for tests and benchmarks."""

import contextlib
import json
import os
import secrets
import socket
import subprocess
import sys
import time
from pathlib import Path

import nbformat
from playwright.sync_api import sync_playwright

SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}
LAPTOP = {"width": 1366, "height": 768}
PLAIN_HTTP = "lab.test"  # this server, under a name that is no secure origin
KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"


class Lab:
    def __init__(self, browser, folder, port, token):
        self.browser, self.folder, self.port, self.token = browser, folder, port, token
        self.url = f"http://127.0.0.1:{port}"

    @contextlib.contextmanager
    def open(self, name, *, run=True, host="127.0.0.1"):
        context = self.browser.new_context(viewport=LAPTOP, permissions=["clipboard-read", "clipboard-write"])
        page = context.new_page()
        page.set_default_timeout(60_000)
        errors = []
        page.on("pageerror", lambda error: errors.append(error) if "blob:" in (error.stack or "") else None)
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(f"http://{host}:{self.port}/lab/workspaces/{secrets.token_hex(4)}/tree/{name}?token={self.token}")
        wait_for_kernel(page)
        if run:
            command(page, "notebook:run-all-cells")
        try:
            yield page
        finally:
            page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
            context.close()
        assert not errors

    def new_notebook(self, *sources):
        name = f"{secrets.token_hex(4)}.ipynb"
        cells = [nbformat.v4.new_code_cell(f"import flyviz as fv\n{source}") for source in sources]
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), self.folder / name)
        return name

    @contextlib.contextmanager
    def showing(self, code, **options):
        """Runs `code` in a new notebook, and gives its page and its first widget."""
        with self.open(self.new_notebook(code), **options) as page:
            widget = page.locator(".fv-widget[data-ready]").first
            widget.wait_for()
            yield page, widget


def wait_for_kernel(page):
    page.wait_for_function(f"{KERNEL}?.connectionStatus === 'connected' && {KERNEL}.status === 'idle'")
    page.locator("#jupyterlab-splash").wait_for(state="detached")


def wait_until_saved(page, path, holds):
    deadline = time.monotonic() + 30
    while True:
        page.wait_for_timeout(100)
        with contextlib.suppress(ValueError, FileNotFoundError):  # it is being written
            if holds():
                return
        assert time.monotonic() < deadline, f"{path.name} was not saved as wanted"


def command(page, name, **arguments):
    page.evaluate("([name, given]) => void jupyterapp.commands.execute(name, given)", [name, arguments])


def ask_kernel(page, expression):
    """The repr of a Python expression in the page's own kernel."""
    script = f"""async (code) => (await {KERNEL}.requestExecute({{code: '', user_expressions: {{x: code}}}}).done)
        .content.user_expressions.x.data['text/plain']"""
    return page.evaluate(script, expression)


@contextlib.contextmanager
def running_lab(home: Path, chromium: str):
    """Starts the server as a user does, with `flyviz lab`."""
    for plugin, settings in SETTINGS.items():
        path = home / "config/lab/user-settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folders = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "run",
        "IPYTHONDIR": "ipython",
    }
    options = [
        f"--port={port}",
        "--ip=127.0.0.1",
        "--no-browser",
        f"--ServerApp.local_hostnames={PLAIN_HTTP}",
        "--expose-app-in-browser",
        "--LabApp.extension_manager=readonly",
    ]
    with open(home / "server.log", "w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "flyviz", "lab", "--folder", str(home / "notebooks"), *options],
            env={**os.environ, **{name: str(home / folder) for name, folder in folders.items()}},
            stdout=log,
            stderr=log,
        )
    try:
        deadline = time.monotonic() + 90
        while "is running at" not in (home / "server.log").read_text():
            assert server.poll() is None and time.monotonic() < deadline, (home / "server.log").read_text()
            time.sleep(0.2)
        time.sleep(0.5)
        token = json.loads(next((home / "run").glob("jpserver-*.json")).read_text())["token"]
        flags = ["--disable-quic", "--no-proxy-server", f"--host-resolver-rules=MAP {PLAIN_HTTP} 127.0.0.1"]
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=flags)
            yield Lab(browser, home / "notebooks", port, token)
    finally:
        server.terminate()
        server.wait()
