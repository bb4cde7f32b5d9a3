"""Works whatever controls an explorer has, at random, and sends what its view could send."""

import random
import time
from collections import Counter

import ipywidgets as widgets
import numpy as np

from mdwidget.ui.panels.upload import UploadButton

FORMULAS = [
    *("D*exp(-r^2/w^2)", "-A/r^6", "k*(r - r0)^2", "sqrt(r - a); a = 0.1", "1e25/r^40"),
    *("log(-r)", "2r", "<b>$\\x$</b>", ""),
]
NAMES = ["", "mine", "mine", "mdwidget:hand", "repulsion", '<i>"$x$"</i>']
# All are refused, since a good one would replace the session under test.
FILES = [("empty.pdb", b""), ("<b>$x$</b>.xyz", b"3\n\nO 0 0"), ("run.npz", b"PK"), ("", b"?")]
CONTROLS = (
    widgets.Button,
    widgets.Text,
    UploadButton,
    widgets.widget_bool._Bool,
    widgets.widget_selection._Selection,
    widgets.widget_float._BoundedFloat,
    widgets.widget_int._BoundedInt,
)


def upload(button, name, content):
    button._handle_custom_msg({"name": name}, [memoryview(content)])


class Monkey:
    def __init__(self, driver, seed):
        self.driver, self.session, self.rng = driver, driver.session, random.Random(seed)
        self.log = []
        self.drawers = Counter()
        self.tabs = [w for w in driver.all(widgets.Button) if "mdw-tab" in w._dom_classes]
        self.pull = None

    def act(self):
        """Controls in an open drawer get as many actions as all the others together."""
        dice = self.rng.random()
        drawer = next((w for w in self.driver.all(widgets.Box) if "mdw-open" in w._dom_classes), None)
        inside = self.usable(drawer) if drawer else []
        if dice < 0.2:
            self.send()
        elif dice < 0.3:
            self.work(self.rng.choice(self.tabs))
        elif dice < 0.67 and inside:
            self.drawers[next(name for name in drawer._dom_classes if name.startswith("mdw-drawer-"))] += 1
            self.work(self.rng.choice(inside))
        else:
            self.work(self.rng.choice([w for w in self.usable(self.driver.explorer) if w not in self.tabs]))
        # Mostly faster than the widget can follow, but often enough slowly for the atoms to move.
        if self.rng.random() < 0.25:
            self.driver.wait_for_runner()
            time.sleep(0.02)

    def usable(self, root):
        """What a user could reach."""
        classes = root._dom_classes
        if "mdw-hidden" in classes or ("mdw-drawer" in classes and "mdw-open" not in classes):
            return []
        if getattr(root, "description", "") == "Web page":  # it takes seconds, and changes nothing
            return []
        if isinstance(root, CONTROLS):
            return [] if getattr(root, "disabled", False) or root.comm is None else [root]
        return [control for child in getattr(root, "children", ()) for control in self.usable(child)]

    def work(self, control):
        rng, state = self.rng, None
        if isinstance(control, UploadButton):
            self.log.append(rng.choice(FILES))
            upload(control, *self.log[-1])
            return
        if isinstance(control, widgets.Text):
            state = {"value": rng.choice(NAMES if control.placeholder == "Name" else FORMULAS)}
        elif isinstance(control, widgets.widget_bool._Bool):
            state = {"value": not control.value}
        elif isinstance(control, widgets.widget_selection._Selection):
            state = {"index": rng.randrange(len(control.options))} if control.options else {}
        elif not isinstance(control, widgets.Button):
            low, high, step = control.min, control.max, control.step or 1
            stop = min(high, low + step * round(rng.uniform(0, high - low) / step))
            state = {"value": rng.choice([low, high, stop, stop, stop])}
        self.log.append((control.description or getattr(control, "placeholder", ""), state))
        control.click() if state is None else control.set_state(state)

    def send(self):
        rng, sim = self.rng, self.driver.sim
        if self.pull is None or rng.random() < 0.3:
            shown = self.driver.frames[-1].positions
            shown = shown if len(shown) else np.zeros((1, 3))  # the view may hide them all
            atom = rng.randrange(sim.system.n_atoms) % len(shown)
            self.pull = {
                "type": "pull",
                "atom": atom,
                "start": shown[atom].tolist(),
            }
        pull = {**self.pull, "to": [x + rng.uniform(-3, 3) for x in self.pull["start"]]}
        serial = self.driver.stage.spectrum.get("serial", 0)
        plots = next(f.extras["plots"].data for f in reversed(self.driver.frames[:]) if "plots" in f.extras)
        pages = [*self.driver.feature("plots").panels(), *(page for page, _ in plots["own"] * 4)]
        page, menu = plots["page"], rng.choice(plots["menus"] or [{"name": "view", "options": [("?", "")]}])
        action = rng.choice(["restrain", "metadynamics", "remove"])
        message = rng.choice(
            [
                *(pull, pull, {"type": "release"}),
                *({"type": "plot-page", "page": rng.choice(pages)},) * 3,
                {
                    "type": "plot-choice",
                    "page": page,
                    "menu": menu["name"],
                    "value": rng.choice(menu["options"])[0],
                },
                {"type": "plot-action", "page": page, "action": action},
                *({"type": "pick", "atom": rng.randrange(sim.system.n_atoms)},) * 4,
                {"type": rng.choice(["pick-start", "pick-undo", "pick-done"])},
                {"type": "plot-pair", "pair": rng.randrange(4)},
                {"type": "plot-restart"},
                {"type": "mode", "serial": serial, "index": rng.randrange(10)},
                {"type": "relax-box", "on": rng.random() < 0.5},
                {"type": "hello", "view": "second"},
                {"type": "bye", "view": "second"},
            ]
        )
        self.log.append(message)
        self.driver.say(**message)

    def is_finite(self):
        sim = self.driver.sim
        with sim.lock:
            numbers = [sim.positions, sim.velocities, sim.temperature(), list(sim.ledger().values())]
            return all(np.isfinite(np.asarray(values)).all() for values in numbers)
