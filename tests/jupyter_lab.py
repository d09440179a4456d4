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
KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"


class Lab:
    def __init__(self, browser, folder, url, token):
        self.browser, self.folder, self.url, self.token = browser, folder, url, token

    @contextlib.contextmanager
    def open(self, name):
        page = self.browser.new_page(viewport={"width": 1040, "height": 1500})
        page.set_default_timeout(60_000)
        errors = []
        page.on("pageerror", lambda error: errors.append(error) if "blob:" in (error.stack or "") else None)
        page.goto(f"{self.url}/lab/workspaces/{secrets.token_hex(4)}/tree/{name}?token={self.token}")
        page.wait_for_function(f"{KERNEL}?.connectionStatus === 'connected' && {KERNEL}.status === 'idle'")
        page.evaluate("jupyterapp.shell.collapseLeft()")
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => {})")
        yield page
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        page.close()
        assert not errors

    @contextlib.contextmanager
    def showing(self, code):
        """Runs `code` in a new notebook, and gives its page and its first widget."""
        name = f"{secrets.token_hex(4)}.ipynb"
        cells = [nbformat.v4.new_code_cell(f"import flyviz as fv\n{code}")]
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), self.folder / name)
        with self.open(name) as page:
            widget = page.locator(".fv-widget[data-ready]").first
            widget.wait_for()
            yield page, widget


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
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
            yield Lab(browser, home / "notebooks", f"http://127.0.0.1:{port}", token)
    finally:
        server.terminate()
        server.wait()
