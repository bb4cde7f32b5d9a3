"""A real JupyterLab under headless Chromium, for the browser tests and the widget's benchmark."""

import contextlib
import io
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from matplotlib.image import imread
from playwright.sync_api import expect, sync_playwright
from ui.driver import PATIENCE, eventually

import mdwidget

BROWSERS = "chromium", "google-chrome", "chromium-headless-shell"
CHROMIUM = os.environ.get("MDWIDGET_CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
CHROMIUM_FLAGS = [
    "--disable-gpu-compositing",  # with it, headless JupyterLab tops out near 10 frames a second
    "--enable-unsafe-swiftshader",  # WebGL with no GPU
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # offline
]
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"autosave": False},
}

# Runs code in the notebook's kernel, as another cell would, and returns what it printed.
EXECUTE = """async code => {
    const kernel = window.notebook.sessionContext.session.kernel;
    const future = kernel.requestExecute({code, store_history: false});
    let printed = "";
    future.onIOPub = message => { if (message.content.name === "stdout") printed += message.content.text; };
    const {content} = await future.done;
    if (content.status !== "ok") throw new Error(`${content.ename}: ${content.evalue}`);
    return printed;
}"""

REPLACE_CELLS = """sources => {
    const document = notebook.content.model.sharedModel, count = document.cells.length;
    document.insertCells(0, sources.map(source => ({cell_type: "code", source, metadata: {trusted: true}})));
    document.deleteCellRange(sources.length, sources.length + count);
}"""
# With no graphics card, drawing takes all the processor that it is given. So the kernel's frames, which the
# widget draws and acknowledges in one callback, come as on a slow screen, and so do those of a replay, whose
# script is inline. What answers the mouse or the keyboard is drawn at once.
DRAW_SELDOM = """(() => {
    const {requestAnimationFrame: request, cancelAnimationFrame: cancel, setInterval: repeat} = window;
    const waiting = new Map();
    let last = 0, timer = 0, id = 2 ** 30;
    function draw(time) {
        [last, timer] = [performance.now(), 0];
        for (const [key, callback] of [...waiting]) {
            try { if (waiting.delete(key)) callback(time); } catch (error) { reportError(error); }
        }
    }
    window.requestAnimationFrame = callback => {
        if (!String(callback).includes('"ack"')) return request(callback);
        timer ||= setTimeout(() => request(draw), last + 120 - performance.now());
        waiting.set(++id, callback);
        return id;
    };
    window.cancelAnimationFrame = key => void (waiting.delete(key) || cancel(key));
    window.setInterval = (callback, delay, ...rest) => {
        const inline = new Error().stack.split("\\n")[2]?.includes("<anonymous>:");
        return repeat(callback, inline ? Math.max(delay, 1000) : delay, ...rest);
    };
})()"""
CLOSE_WIDGETS = """
import mdwidget.ui
for widget in mdwidget.ui.jupyter.widgets.open_widgets().values():
    if isinstance(widget, mdwidget.ui.Explorer):
        widget.close()
%reset -f
"""


@contextlib.contextmanager
def jupyterlab(folder, launcher=(), draw_seldom=False, **environment):
    """Serve `folder` with settings of its own. `launcher` goes before the server's command line."""
    folder = Path(folder)
    for name, values in SETTINGS.items():
        path = folder / f".jupyter/settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    private = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "IPYTHONDIR": "ipython",
    }
    environment = {
        **os.environ,
        **{name: str(folder / ".jupyter" / part) for name, part in private.items()},
        "JUPYTER_TOKEN": secrets.token_hex(16),
        "PYTHONPATH": str(Path(mdwidget.__file__).parent.parent),
        **environment,
    }
    command = [*launcher, sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--port=0"]
    command += ["--ip=127.0.0.1", "--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
    # Otherwise each page starts Node.js to ask whether JupyterLab needs rebuilding.
    pages = folder / ".jupyter/config/labconfig/page_config.json"
    pages.parent.mkdir(parents=True, exist_ok=True)
    pages.write_text(json.dumps({"buildCheck": False}))
    (pages.parent.parent / "jupyter_notebook_config.json").write_text(
        json.dumps({"JupyterNotebookApp": {"expose_app_in_browser": True}})
    )
    log = folder / ".jupyter/server.log"
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)

    def address():
        assert server.poll() is None, log.read_text()
        for path in folder.glob(".jupyter/runtime/jpserver-*.json"):
            with contextlib.suppress(json.JSONDecodeError):
                return json.loads(path.read_text())["url"]

    try:
        url = eventually(address)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS)
            yield Lab(folder, url, environment["JUPYTER_TOKEN"], browser, draw_seldom)
            browser.close()
    finally:
        stop(server)


def stop(server):
    """A server that is asked to stop while a kernel starts may wait for it for ever."""
    family = psutil.Process(server.pid).children(recursive=True) if server.poll() is None else []
    server.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        server.wait(10)
    for process in (server, *family):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    server.wait()


def picture(locator):
    """Its pixels' red, green and blue, from 0 to 1."""
    return imread(io.BytesIO(locator.screenshot()))[..., :3]


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


class Lab:
    def __init__(self, folder, url, token, browser, draw_seldom=False):
        self.folder, self.url, self.token, self.browser = folder, url, token, browser
        self.draw_seldom = draw_seldom

    @contextlib.contextmanager
    def notebook(self, *cells, name=None, host="lab", **window):
        """A new notebook, with a kernel of its own, in a 1280x720 window. A cell is code, or a whole cell.

        The same server is the "notebook" and "voila" hosts too. Voila runs the cells, and takes no commands.
        """
        name = name or secrets.token_hex(4)
        blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
        document = {
            "cells": [
                {**blank, "id": f"cell{i}", "source": cell} if isinstance(cell, str) else cell
                for i, cell in enumerate(cells)
            ],
            "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
            "nbformat": 4,
            "nbformat_minor": 5,
        }
        (self.folder / f"{name}.ipynb").write_text(json.dumps(document))
        context = self.browser.new_context(**{"viewport": {"width": 1280, "height": 720}, **window})
        if self.draw_seldom:
            context.add_init_script(DRAW_SELDOM)
        try:
            route = {"lab": f"lab/workspaces/{name}/tree", "notebook": "notebooks", "voila": "voila/render"}[
                host
            ]
            url = f"{self.url}{route}/{name}.ipynb?token={self.token}"
            yield Notebook(context.new_page(), url, connect=host != "voila")
        finally:
            headers = {"Authorization": f"token {self.token}"}
            for session in context.request.get(f"{self.url}api/sessions", headers=headers).json():
                if session["path"] == f"{name}.ipynb":
                    context.request.delete(f"{self.url}api/sessions/{session['id']}", headers=headers)
            context.close()


class Notebook:
    def __init__(self, page, url, connect=True):
        self.page = page
        self.errors = []
        self.outside_requests = []
        page.set_default_timeout(PATIENCE * 1000)
        expect.set_options(timeout=PATIENCE * 1000)
        page.on("pageerror", lambda error: self.errors.append(error.stack or error.message))
        page.on("request", self._note_request)
        page.goto(url)
        if connect:
            self._connect()

    def _note_request(self, request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", None):
            self.outside_requests.append(request.url)

    def _connect(self):
        self.page.wait_for_function("""() => {
            window.notebook = window.jupyterapp?.shell.currentWidget;
            const kernel = window.notebook?.sessionContext?.session?.kernel;
            return kernel?.connectionStatus === "connected" && window.notebook.isRevealed;
        }""")
        self.execute("pass")

    @contextlib.contextmanager
    def showing(self, *cells, height=720):
        """Put these cells in place of the old ones, and play the first one's widget. The kernel stays."""
        self.page.set_viewport_size({"width": 1280, "height": height})
        self.page.evaluate(REPLACE_CELLS, cells)
        expect(self.page.locator(".mdw-explorer")).to_have_count(0)
        self.errors, self.outside_requests = [], []
        try:
            self.run_cell(0)
            self.wait_for_motion()
            yield self
        finally:
            self.execute(CLOSE_WIDGETS)
            self.page.evaluate(REPLACE_CELLS, [""])  # or a replay would play on, beside other pages
        assert (self.widget_errors, self.outside_requests) == ([], [])

    @property
    def widget_errors(self):
        return [error for error in self.errors if "blob:" in error]  # the widget's module is a blob

    def reload(self):
        self.command("docmanager:save")
        self.page.reload()
        self._connect()

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([n, a]) => { await jupyterapp.commands.execute(n, a); }", [name, arguments]
        )

    def run_cell(self, index):
        self.page.evaluate("index => { notebook.content.activeCellIndex = index; }", index)
        self.command("notebook:run-cell")

    def execute(self, code):
        return self.page.evaluate(EXECUTE, code)

    def value(self, expression):
        return json.loads(self.execute(f"import json; print(json.dumps({expression}))"))

    def eventually(self, condition):
        return eventually(condition, lambda seconds: self.page.wait_for_timeout(seconds * 1000))

    def open_drawer(self, title):
        """Open the drawer with this title, if it is shut, and return its locator."""
        tab = self.page.locator(".mdw-tabs").get_by_role("button", name=title, exact=True)
        if "mdw-current" not in tab.get_attribute("class"):
            tab.click()
        expect(tab).to_have_class(re.compile("mdw-current"))
        return self.page.locator(".mdw-drawer.mdw-open")

    def button(self, label):
        """The first visible button of the widget with this label. A drawer's tab is none."""
        text = re.compile(rf"^\s*{re.escape(label)}$")
        return self.page.locator(".mdw-explorer button:visible:not(.mdw-tab)", has_text=text).first

    def press(self, label):
        self.button(label).click()

    def pause(self):
        """Until the last step is drawn. The kernel must call its simulation `sim`."""
        self.press("Pause")
        expect(self.page.locator(".mdw-status")).to_contain_text("paused")
        self.eventually(lambda: self.drawn_step == self.value("sim.step"))

    @property
    def camera(self):
        return self.page.locator(".mdw-canvas canvas").first.evaluate("c => c._3dmol_viewer.getView()")

    @property
    def drawn_step(self):
        return int(self.page.locator(".mdw-scene[data-step]").first.get_attribute("data-step"))

    def wait_for_motion(self):
        start = self.drawn_step
        self.eventually(lambda: self.drawn_step > start)

    def frame_rate(self, seconds):
        """How many different states of the simulation are drawn per second."""
        script = """seconds => new Promise(resolve => {
            const scene = document.querySelector(".mdw-scene"), steps = new Set(), start = performance.now();
            const observer = new MutationObserver(() => steps.add(scene.dataset.step));
            observer.observe(scene, {attributeFilter: ["data-step"]});
            setTimeout(() => {
                observer.disconnect();
                resolve(1000 * steps.size / (performance.now() - start));
            }, 1000 * seconds);
        })"""
        return self.page.evaluate(script, seconds)
