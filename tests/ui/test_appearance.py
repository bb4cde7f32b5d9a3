from mdwidget.uses import appearance


def test_each_term_has_a_colour_of_its_own_that_later_terms_do_not_change():
    names = ["mine", "attraction", "lennard_jones", "coulomb", "damped_coulomb", "repulsion", "yours"]
    colours = appearance.term_colours(names)
    taken = {*colours.values(), appearance.KINETIC_COLOUR, appearance.TOTAL_COLOUR}
    assert len(taken) == len(names) + 2
    assert appearance.term_colours(names[:3]).items() <= colours.items()


def test_labels_that_are_no_elements_can_be_told_apart():
    colours = appearance.element_colours(["B", "A", "O", "bead", "A"])
    assert len(set(colours.values())) == 4
    assert colours["O"] == appearance.element_colours(["O"])["O"]


def test_colours_never_run_out():
    assert len(appearance.term_colours(f"term_{i}" for i in range(30))) == 30


def test_an_atom_with_no_size_can_still_be_seen():
    sized, point = appearance.display_radii([0.34, 0.0])
    assert sized == 0.17
    assert 0 < point < sized
