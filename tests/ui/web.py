"""Opens a page of `sim.to_html` from the disk in Chromium or Firefox, with no network, and uses it."""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import websocket
from ui.driver import eventually

import mdwidget as md

FIREFOX = os.environ.get("MDWIDGET_FIREFOX") or shutil.which("firefox") or shutil.which("firefox-esr")
HANDS = Path(__file__).with_name("web.js").read_text()
FIREFOX_SETTINGS = {
    "network.manage-offline-status": False,
    "network.dns.disabled": True,
    "webgl.force-enabled": True,
}


class Tab:
    """`call` runs one of the functions of web.js."""

    def call(self, name, *arguments):
        return json.loads(self.evaluate(f"hands.{name}(...{json.dumps(arguments)}).then(hands.text)"))


class Chromium(Tab):
    def __init__(self, browser, **options):
        self.context = browser.new_context(
            offline=True, **{"viewport": {"width": 1000, "height": 640}} | options
        )
        self.page = self.context.new_page()
        self.page.add_init_script(HANDS)
        self.evaluate = self.page.evaluate

    def open(self, path):
        self.page.goto(path.as_uri())
        return self


class Firefox(Tab):
    """By WebDriver BiDi, since Playwright drives only its own build."""

    def __init__(self, port):
        self._socket = websocket.create_connection(
            f"ws://127.0.0.1:{port}/session", 300, suppress_origin=True
        )
        self._ids = itertools.count()
        self._ask("session.new", capabilities={})
        self._context = self._ask("browsingContext.create", type="tab")["context"]
        self._ask(
            "browsingContext.setViewport", context=self._context, viewport={"width": 1000, "height": 640}
        )
        self._ask("script.addPreloadScript", functionDeclaration=f"() => {{{HANDS}}}")

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": (number := next(self._ids)), "method": method, "params": params}))
        while (answer := json.loads(self._socket.recv())).get("id") != number:
            pass
        assert answer["type"] == "success", answer
        return answer["result"]

    def open(self, path):
        self._ask("browsingContext.navigate", context=self._context, url=path.as_uri(), wait="complete")
        return self

    def evaluate(self, expression):
        answer = self._ask(
            "script.evaluate", expression=expression, target={"context": self._context}, awaitPromise=True
        )
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return answer["result"].get("value")

    def screenshot(self):
        return self._ask("browsingContext.captureScreenshot", context=self._context)["data"]


@contextlib.contextmanager
def firefox():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        settings = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in FIREFOX_SETTINGS.items())
        Path(folder, "user.js").write_text("".join(settings))
        command = [FIREFOX, "--headless", "--no-remote", "--profile", folder, "--remote-debugging-port", "0"]
        # Its WebGL needs a display, even when it is headless.
        command = (
            ["xvfb-run", "-a", *command]
            if shutil.which("xvfb-run") and "DISPLAY" not in os.environ
            else command
        )
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, **quiet) as process:
            address = Path(folder, "WebDriverBiDiServer.json")
            tab = Firefox(json.loads(eventually(lambda: address.exists() and address.read_text()))["ws_port"])
            try:
                yield tab
            finally:
                tab._ask("browser.close")
                process.wait(30)


def every_tuple(sim):
    return list(itertools.product((True, False), repeat=len(sim.interactions)))


def readings(sim):
    """As web.js gives them: each term's energy, which is zero if it is off, and then the kinetic energy."""
    energies = sim.energies()
    return np.array([*(energies.get(term.name, 0.0) for term in sim.interactions), sim.kinetic_energy()])


def in_python(sim, ticks, steps=100, nudge=0.0):
    """At the start and after the steps, or None there if it blows up."""
    sim = sim.fork(seed=sim.stepper.seed)
    sim.select([term.name for term, on in zip(sim.interactions, ticks, strict=True) if on])
    if nudge:
        sim.velocities *= 1 + nudge
    start = readings(sim)
    try:
        sim.run(steps, progress=False)
    except md.UnstableError:
        return start, None
    return start, readings(sim)


def difference(found, expected):
    """The largest, as a share of the sum of the energies' sizes."""
    return float(np.abs(np.subtract(found, expected)).max() / max(np.abs(expected).sum(), 1e-9))


class Comparison(NamedTuple):
    start: float
    end: float | None  # None if it blows up
    agrees: bool


def compared(sim, ticks, found, steps=100):
    """A run that is chaotic within these steps may differ as much as Python's own does by rounding."""
    (start, end), rounding = in_python(sim, ticks, steps), np.finfo(sim.precision).eps
    first = difference(found[0], start)
    if end is None or found[1] is None:
        return Comparison(first, None, first < 30 * rounding and end is found[1])
    last, most = difference(found[1], end), 1000 * rounding
    if last > most:
        most = 10 * max(difference(in_python(sim, ticks, steps, k * rounding)[1], end) for k in (1, 2, 3))
    return Comparison(first, last, first < 30 * rounding and last <= most)
