"""The marks in the Kernel source drawer."""

import html
import re

from ui.driver import eventually


def marked(ui):
    came = re.findall(r'<ins class="mdw-came">(.*?)</ins>', ui.markup, re.S)
    went = re.findall(r'data-lines="([^"]*)"', ui.markup)
    return html.unescape(re.sub("<[^>]*>", "", "".join(came))), html.unescape("".join(went))


def test_the_lines_that_came_or_went_are_marked(drive):
    ui = drive().show()
    ui.open("Kernel source")
    assert marked(ui) == ("", "") and "mdw-shown" not in ui.markup
    ui.tick("attraction", False)
    eventually(lambda: "# attraction" in marked(ui)[1])
    assert "attraction" not in marked(ui)[0] and ui.markup.count("mdw-shown") == 1
    ui.tick("attraction", True)
    eventually(lambda: "# attraction" in marked(ui)[0])
    assert ui.text("mdw-source").endswith(ui.sim.kernel_source)
