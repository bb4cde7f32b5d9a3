"""The keys of points, which are a stored format."""

from ase.calculators.emt import EMT
from support.steering import double_well, umbrella, wave

import mdwidget as md
from mdwidget.sweeps.keys import described

KEY = '{"sha256": "1d18990556d46a5783c2d6d8f70009582b80c201f131097c085e47848bc7b7c5"}'


def text(value):
    return described([{"x": value}])[id(value)].text


def test_a_users_term_has_the_key_that_the_last_release_gave_it():
    assert text(double_well([(0, 1)])) == KEY


def test_biases_variables_and_calculators_have_keys_of_their_own():
    def values():
        near, far = md.cv.distance(0, 1), md.cv.distance(0, 2)
        terms = umbrella(near), umbrella(far), md.Metadynamics(near, width=0.1), md.Calculator(EMT())
        return [near, far, md.cv.gyration([0, 1]), umbrella, wave, *terms]

    keys = list(map(text, values()))
    assert len(set(keys)) == len(keys) and keys == list(map(text, values()))
