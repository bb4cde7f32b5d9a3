"""What must hold under ipywidgets 7 and 8 alike, and the outbox that every widget sends through."""

import sys
import threading
from types import SimpleNamespace

import anywidget
import ipywidgets
import pytest
from ipywidgets.widgets import widget as base

from mdwidget.ui import explorer
from mdwidget.ui.controls.speed import speed_slider
from mdwidget.ui.jupyter import widgets
from mdwidget.ui.jupyter.layout import close_tree
from mdwidget.ui.jupyter.outbox import Outbox


def on_a_thread(action):
    thread = threading.Thread(target=action)
    thread.start()
    thread.join()


@pytest.fixture
def outbox():
    outbox = Outbox()
    outbox.holding = True
    return outbox


@pytest.mark.slow
def test_the_private_names_of_ipywidgets_that_we_use_are_still_there():
    moved = f"has moved in ipywidgets {ipywidgets.__version__}: mend mdwidget/ui/jupyter/widgets.py"
    box = ipywidgets.Box().add_class("mine")
    assert getattr(box, "_dom_classes", None) == ("mine",), f"_dom_classes {moved}"
    assert getattr(box, "_model_id", None) == box.model_id, f"_model_id {moved}"
    assert hasattr(box, "_send"), f"_send {moved}"
    assert hasattr(base, "_remove_buffers"), f"_remove_buffers {moved}"
    assert base._remove_buffers({"a": 1, "b": b"x"}) == ({"a": 1}, [["b"]], [b"x"]), f"its result {moved}"
    assert hasattr(base, "Comm" if widgets.VERSION_7 else "_instances"), f"Comm or _instances {moved}"
    assert widgets.open_widgets()[box.model_id] is box
    close_tree(box)


def test_anywidget_still_sends_the_script_and_styles_of_an_instance():
    stage = widgets.Bundled("widget")
    state = stage.get_state()
    close_tree(stage)
    moved = f"anywidget {anywidget.__version__} ignores them: mend mdwidget/ui/jupyter/widgets.py"
    assert "mdw-stage" in state.get("_esm", "") and "mdw-stage" in state.get("_css", ""), moved


def test_a_closed_widget_opens_again_as_a_new_model():
    layout = widgets.Layout()
    first = layout.model_id
    layout.close()
    widgets.reopen(layout)
    assert layout.model_id != first and layout.model_id in widgets.open_widgets()
    layout.close()


@pytest.mark.parametrize("index", [5.000000000000001, 4.999999999999999], ids=["above", "below"])
def test_the_speed_slider_takes_an_index_that_is_nearly_whole(index):
    slider = speed_slider(0.002)
    slider.set_state({"index": index})
    assert slider.value == slider.options[5][1]
    close_tree(slider)


def test_a_label_reaches_the_browser_as_text_with_its_tooltip_and_colour():
    checkbox = widgets.Checkbox(description="<img src=x>", tooltip='a "tip"')
    checkbox.layout.border_left = "4px solid red"
    state = checkbox.get_state()
    if widgets.VERSION_7:
        assert state["description"] == '<span title="a &quot;tip&quot;">&lt;img src=x&gt;</span>'
    else:
        assert (state["description"], state["description_allow_html"]) == ("<img src=x>", False)
    assert (state["tooltip"], checkbox.layout.get_state()["border_left"]) == ('a "tip"', "4px solid red")
    close_tree(checkbox)


@pytest.mark.slow
def test_every_widget_of_every_drawer_sends_through_the_outbox(drive):
    before = widgets.open_widgets()
    ui = drive()
    for tab in ui.all(widgets.Button):
        if "mdw-tab" in tab._dom_classes:
            tab.click()
    made = [widget for key, widget in widgets.open_widgets().items() if key not in before]
    assert made and [widget for widget in made if not isinstance(widget, widgets._Queued)] == []


def test_on_colab_the_manager_is_enabled_before_the_widget_is_displayed(drive, monkeypatch):
    ui, events = drive(), []
    output = SimpleNamespace(enable_custom_widget_manager=lambda: events.append("enabled"))
    monkeypatch.setitem(sys.modules, "google.colab.output", output)
    monkeypatch.setattr(explorer, "display", lambda data, raw: events.append(data))
    ui.explorer._ipython_display_()
    enabled, shown = events
    assert enabled == "enabled"
    assert shown["application/vnd.jupyter.widget-view+json"]["model_id"] == ui.explorer.model_id


def test_a_threads_messages_wait_in_order_and_only_the_last_of_an_update(outbox):
    sent = []
    for text, replaces in [("old", "value"), ("open", None), ("frame", None), ("new", "value")]:
        on_a_thread(lambda: outbox.post(lambda text=text: sent.append(text), replaces))  # noqa: B023
    assert sent == []
    outbox.post(lambda: sent.append("the shell's"))
    assert sent == ["open", "frame", "new", "the shell's"]


def test_nothing_waits_once_threads_are_known_to_be_heard(outbox):
    sent = []
    on_a_thread(lambda: outbox.post(lambda: sent.append("before")))
    outbox.stop_holding()
    on_a_thread(lambda: outbox.post(lambda: sent.append("after")))
    assert sent == ["before", "after"]


def test_a_held_update_does_not_undo_the_users_move(outbox, monkeypatch):
    slider, sent = widgets.FloatSlider(), []
    monkeypatch.setattr(widgets, "OUTBOX", outbox)
    monkeypatch.setattr(widgets.Widget, "_send", lambda _, message, _buffers: sent.append(message["state"]))
    on_a_thread(lambda: slider.send_state("value"))
    slider.set_state({"value": 7.0})
    assert (sent[0], sent[-1]) == ({"value": 0.0}, {"value": 7.0})
    close_tree(slider)
