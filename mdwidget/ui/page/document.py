"""`sim.to_html`: the one file, with the front end, the engine and all that they show."""

from __future__ import annotations

import base64
import gzip
import json
import os
import struct
from collections.abc import Iterable, Sequence
from html import escape
from importlib import resources
from typing import Any

from ... import presets
from ...backends.wasm.images import Blobs
from ...base.atomic import replacing
from ...expr.mathml import plain_symbol
from ...importers import elastic
from ...integrate.thermostats import NoseHoover
from ...simulation import Simulation
from ..controls.names import chosen_controls
from ..controls.slider import with_superscripts
from ..controls.speed import speed_stops
from ..controls.temperature import HOTTEST, slider_scale
from ..panels.source import highlighted
from ..panels.view_options import ViewOptions
from ..physics import parameters
from ..physics.scope import scope
from . import view
from .engine import PageEngine
from .sliders import PageTerm

CONTROLS = (
    "caption", "play", "step", "reset", "temperature", "speed", "checkboxes", "drag", "plots", "observables",
    "terms", "source", "status",
)  # fmt: skip
GENERATOR = '<meta name="generator" content="mdwidget">'
HEAD = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
{GENERATOR}
<link rel="icon" href="data:,">
"""
# It can load nothing from a network.
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'wasm-unsafe-eval' blob:; worker-src blob:; "
    "style-src 'unsafe-inline'; img-src data: blob:"
)


def static(name: str) -> str:
    return (resources.files("mdwidget") / "static" / name).read_text(encoding="utf-8")


def _heading(sim: Simulation, controls: Sequence[str]) -> tuple[str, str]:
    """A preset's caption holds only while it has its own terms and temperature, and they can be ticked."""
    if preset := sim.stepper.preset:
        about = presets.about(preset.name)
        now = sim.interactions, sim.enabled, sim.integrator
        holds = now == (preset.interactions, preset.enabled, preset.integrator) and "checkboxes" in controls
        return about.title, (about.page_caption or about.caption) * holds
    if model := elastic.about(sim):
        return model.title or "Your structure", elastic.CAPTION
    return f"{sim.system.n_atoms:,} atom{'s' * (sim.system.n_atoms > 1)}", ""


def _card(own: PageTerm, sim: Simulation, note: str) -> dict[str, Any]:
    term = own.term
    sliders = [
        {
            "label": plain_symbol(each.spec.key, term.traced.energy.symbols),
            "tooltip": f"Multiplies every value of {each.spec.key}" if each.spec.is_factor else each.spec.key,
            "unit": with_superscripts(each.spec.unit),
            "whole": each.spec.whole,
            "ofAtoms": each.is_of_atoms,
            **{key: getattr(each, key) for key in ("value", "low", "high", "place")},
        }
        for each in own.sliders
    ]
    card = {"description": term.description, "formula": parameters.formula(term, sim.system), "scope": note}
    return card | {"sliders": sliders, "wall": view.wall(own)}


def _listings(sources: Sequence[str]) -> dict[str, Any]:
    """Each distinct line once, since the tuples' kernels share most."""
    lines: dict[str, int] = {}
    numbers = [[lines.setdefault(line, len(lines)) for line in source.splitlines()] for source in sources]
    return {"lines": highlighted("".join(f"{line}\n" for line in lines)), "sources": numbers}


def _packed(description: dict[str, Any], *blobs: Sequence[bytes]) -> str:
    """The length of the JSON, the JSON, and the blobs; gzip, then base64."""
    description["sizes"] = [[len(each) for each in own] for own in blobs]
    text = json.dumps(description, separators=(",", ":"), allow_nan=False).encode()
    content = b"".join([struct.pack("<I", len(text)), text, *(each for own in blobs for each in own)])
    return base64.b64encode(gzip.compress(content, 6, mtime=0)).decode()


def document(
    sim: Simulation,
    controls: Iterable[str] | None = None,
    title: str | None = None,
    caption: str | None = None,
    **shown: Any,
) -> bytes:
    """`shown` are some of the ViewOptions."""
    controls, options, blobs = (
        chosen_controls(controls, CONTROLS, " in a page"),
        ViewOptions(**shown),
        Blobs(),
    )
    options.check(sim)
    for name, text in (("title", title), ("caption", caption)):
        if not isinstance(text, str | None):
            raise TypeError(f"{name} is {text!r}: give some text")
    heading = _heading(sim, controls)
    title, caption = title or heading[0], heading[1] if caption is None else caption
    with sim.lock:
        engine, integrator, preset = PageEngine(sim, controls), sim.integrator, sim.stepper.preset
        opening = view.opening(sim, options, "drag" in controls, blobs)
        notes = [scope(term, sim) for term in engine.interactions]
        step = sim.stepper.coupling.step_with(integrator, sim.system.dimensions, sim.precision).program
    recording, of_engine, terms, sources = engine.record()
    usual, pace = engine.temperature or 100.0, [presets.about(preset.name).steps_per_second] if preset else []
    (end, digits), (speeds, speed) = slider_scale(usual), speed_stops(integrator.dt, *pace)
    description = {
        "title": title,
        "caption": caption,
        "precision": sim.precision,
        "controls": controls,
        "view": opening,
        "cards": [_card(own, sim, note) for own, note in zip(terms, notes, strict=True)],
        "observed": [
            {"name": name, "unit": x.unit, "periodic": x.periodic} for name, x in engine.observed.items()
        ],
        "temperature": {
            "value": engine.temperature,
            "held": integrator.temperature is not None,
            "least": isinstance(integrator, NoseHoover) * 10.0**-digits,
            "end": end,
            "most": HOTTEST * usual,
            "digits": digits,
        },
        "speeds": speeds,
        "speed": speed,
        "dt": integrator.dt,
        "listings": _listings([*sources, step.moves.source + step.source] * ("source" in controls)),
        "recording": recording,
    }
    return f"""{HEAD}<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(title)}</title>
<style>{static("page.css")}</style>
<body class="mdw-page">
<noscript>This simulation needs JavaScript.</noscript>
<script id="mdw-pack" type="text/plain">{_packed(description, list(blobs), of_engine)}</script>
<script id="mdw-worker" type="text/plain">{static("worker.js")}</script>
<script type="module">{static("page.js")}</script>
<template id="licences">{escape(static("LICENSES.txt"))}</template>
""".encode(errors="replace")


def write(sim: Simulation, path: str | os.PathLike[str], **options: Any) -> None:
    with replacing(path) as file:  # first, so that a path that will not do is refused at once
        file.write(document(sim, **options))
