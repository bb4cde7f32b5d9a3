"""Stands in for the browser: works an explorer's ipywidgets controls and speaks its view's messages."""

import html
import json
import re
import threading
import time
from types import SimpleNamespace

import ipywidgets
import numpy as np

from mdwidget.ui.transport.stage import Stage

PATIENCE = 60  # seconds; only a failing test waits this long
QUIET = 0.3  # seconds of nothing happening that count as having stopped


def eventually(condition, pause=time.sleep):
    """Wait until `condition()` is true, and return its value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {PATIENCE} s"
        pause(0.02)
    return value


def widget_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("mdwidget-")]


def descendants(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from descendants(child)


class Driver:
    def __init__(self, explorer):
        self.explorer = explorer
        self.sim, self.session = explorer.simulation, explorer._session
        self.frames = []
        self.messages = []  # the custom messages that are not frames, each with its buffers
        self.acknowledging = True
        self._acknowledged = 0
        (self.stage,) = self.all(Stage)
        self.stage._send = self._receive

    def all(self, kind):
        return [widget for widget in descendants(self.explorer) if isinstance(widget, kind)]

    def __getitem__(self, label):
        """The one control with this label. A drawer's tab is not a control: see `open`."""
        (control,) = (w for w in self._labelled(label) if "mdw-tab" not in w._dom_classes)
        return control

    def _labelled(self, label):
        return [w for w in descendants(self.explorer) if getattr(w, "description", None) == label]

    def open(self, title):
        """Open the drawer with this title, if it is shut, and return its box."""
        (tab,) = (w for w in self._labelled(title) if "mdw-tab" in w._dom_classes)
        if "mdw-current" not in tab._dom_classes:
            tab.click()
        (drawer,) = (w for w in descendants(self.explorer) if "mdw-open" in w._dom_classes)
        return drawer

    def feature(self, name):
        return next(feature for feature in self.session.features if feature.name == name)

    def checkbox(self, name):
        return self[next(term.label for term in self.sim.interactions if term.name == name)]

    @property
    def markup(self):
        return "\n".join(widget.value for widget in self.all(ipywidgets.HTML))

    def text(self, css_class):
        """The text of the read-out that has this class; empty if there is none."""
        found = [w.value for w in self.all(ipywidgets.HTML) if f'class="{css_class}"' in w.value]
        return html.unescape(re.sub("<[^>]*>", "", "".join(found)))

    @property
    def status(self):
        return self.text("mdw-status")

    @property
    def alert(self):
        return self.text("mdw-alert")

    @property
    def notice(self):
        return self.text("mdw-notice")

    def say(self, **message):
        self.stage._handle_custom_msg(message, [])

    def show(self, view="first"):
        count = len(self.frames)
        self.say(type="hello", view=view)
        eventually(lambda: len(self.frames) > count)
        return self

    def hide(self, view="first"):
        self.say(type="bye", view=view)

    def pause(self):
        self["Pause"].click()
        eventually(lambda: "paused" in self.status and not self.frames[-1].playing)
        return self

    def tick(self, name, on):
        self.checkbox(name).value = on
        eventually(lambda: (name in self.sim.enabled) == on and "compiling" not in self.status)

    def wait_for_runner(self):
        """Until the commands that were submitted so far have run."""
        done = threading.Event()
        self.session.submit(done.set)
        assert done.wait(PATIENCE), "the runner takes no more commands"

    def settle(self):
        """Until the controls have followed those commands, and any that they led to."""
        for _ in range(2):
            eventually(lambda: not self.session.switcher._commands)
            self.wait_for_runner()
            self.session._follow()

    def type_over(self, label, text, wait=True):
        """Type over a slider's read-out, and return what that shows afterwards."""
        self.say(type="typed", slider=self.slider_key(label), text=text)
        self.settle() if wait else self.wait_for_runner()
        return format(self[label].value, self[label].readout_format)

    def menu(self, name):
        (menu,) = (w for w in self.all(ipywidgets.Dropdown) if f"mdw-{name}" in w._dom_classes)
        return menu

    def choose(self, wait=True, **values):
        """Set the checkboxes and menus of Conditions, in this order."""
        for name, value in values.items():
            self.settle()
            (self[name.capitalize()] if isinstance(value, bool) else self.menu(name)).value = value
        if wait:
            self.settle()

    def slider_key(self, label):
        (key,) = (int(name[10:]) for name in self[label]._dom_classes if name.startswith("mdw-typed-"))
        return key

    def wait_for_motion(self, frames=3):
        count = len(self.frames)
        eventually(lambda: len({frame.step for frame in self.frames[count:]}) > frames)

    def wait_for_rest(self):
        def resting():
            before = self.sim.step, len(self.frames)
            time.sleep(QUIET)
            return before == (self.sim.step, len(self.frames))

        eventually(resting)

    def plotted(self):
        """The rows and markers that a view would hold by now."""
        frames = self.frames[:]
        frames = frames[max(i for i, frame in enumerate(frames) if frame.fresh) :]
        markers = [(marker["name"], marker["on"]) for frame in frames for marker in frame.markers]
        return np.concatenate([frame.rows for frame in frames]), markers

    def _receive(self, message, buffers=None):
        if message["method"] != "custom":
            return
        if "sequence" not in message["content"]:
            self.messages.append((message["content"], buffers))
            return
        frame = SimpleNamespace(**json.loads(json.dumps(message["content"], allow_nan=False)))
        frame.positions = np.frombuffer(buffers[0], "<f4").reshape(-1, 3)
        frame.rows = np.frombuffer(buffers[1], "<f8").reshape(-1, 2 + len(frame.terms))
        frame.extras = {
            name: SimpleNamespace(data=extra["data"], **{k: buffers[i] for k, i in extra["buffers"].items()})
            for name, extra in getattr(frame, "extras", {}).items()
        }
        self.frames.append(frame)
        if self.acknowledging and frame.sequence - self._acknowledged >= frame.batch:
            self._acknowledged = frame.sequence
            self.say(type="ack", sequence=frame.sequence)
