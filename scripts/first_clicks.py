"""Do with every preset what a student does first. After `mdwidget warm`, this must compile nothing."""

import mdwidget as md
from mdwidget.ui.controls.drag import slack_spring

for name in md.presets.names():
    sim = md.presets.load(name, seed=1)
    assert sim.compilation.cached, name
    sim.run(100)
    md.presets.load(name, precision="double").forces()
    start = sim.enabled
    for term in sim.interactions:
        sim.toggle(term.name, relax=True)
        assert sim.compilation.cached, (name, term.name)
        sim.select(start)
    sim.add(slack_spring())
    sim.update(slack_spring().name, indices=[[1]], k=5.0, x0=0.1, y0=0.2)
    sim.run(1)
    print(name, "ran")
