"""Records explorer.gif and explorer.png from the real widget: python docs/images/record.py"""

import base64
import io
import itertools
import sys
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent.parent / "tests"))

from ui.lab import jupyterlab  # noqa: E402

FRAME_SECONDS = 0.125
CELL = 'import mdwidget as md\nmd.explore("salt")'


def main() -> None:
    shots: list[tuple[float, str]] = []
    with tempfile.TemporaryDirectory() as folder, jupyterlab(folder) as lab, lab.notebook(CELL) as notebook:
        page = notebook.page
        notebook.run_cell(0)
        notebook.wait_for_motion()
        page.wait_for_timeout(6000)
        area, devtools = page.locator(".mdw-explorer").bounding_box(), page.context.new_cdp_session(page)

        def keep(event: dict[str, Any]) -> None:
            shots.append((event["metadata"]["timestamp"], event["data"]))
            devtools.send("Page.screencastFrameAck", {"sessionId": event["sessionId"]})

        devtools.on("Page.screencastFrame", keep)
        devtools.send("Page.startScreencast", {"format": "png", "everyNthFrame": 2})
        coulomb = page.get_by_role("checkbox", name="Damped Coulomb")
        for control in (coulomb, page.get_by_role("radiogroup", name="Plot").get_by_text("g(r)"), coulomb):
            page.wait_for_timeout(2000)
            control.click()
        page.wait_for_timeout(2500)
        devtools.send("Page.stopScreencast")
        page.get_by_role("button", name="Pause").click()
        page.wait_for_timeout(1000)
        page.locator(".mdw-explorer").screenshot(path=HERE / "explorer.png")

    crop = area["x"], area["y"], area["x"] + area["width"], area["y"] + area["height"]
    spaced = {int(time / FRAME_SECONDS): data for time, data in shots}
    frames = [
        Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB").crop(crop) for data in spaced.values()
    ]
    palette = Image.new("RGB", (frames[0].width, 2 * frames[0].height))
    palette.paste(frames[0])
    palette.paste(frames[-1], (0, frames[0].height))
    palette = palette.quantize(64, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    ticks = [*spaced, max(spaced) + 1]
    durations = [1000 * FRAME_SECONDS * (b - a) for a, b in itertools.pairwise(ticks)]
    first.save(HERE / "explorer.gif", save_all=True, append_images=rest, duration=durations, loop=0)


if __name__ == "__main__":
    main()
