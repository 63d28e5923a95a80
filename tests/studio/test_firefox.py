"""The main job once in Firefox, with the page's content security policy in force."""

from luckybox import Multibox
from tests.browsers import firefox
from tests.studio.driving import Client, served
from tests.studio.test_drawing import at, texts


def test_drawing_in_firefox(data, path, tmp_path):
    client = Client.of(data, path)
    client.ask("keep view", view={"x": "a", "y": "b"})
    with served(client.studio.workspace) as url, firefox(tmp_path / "profile") as tab:

        def drag(start, end):
            left, top, width, height = tab.evaluate(
                "(({ x, y, width, height }) => [x, y, width, height])"
                "(document.querySelector('.area').getBoundingClientRect())"
            )
            tab.drag(*((left + x * width, top + (1 - y) * height) for x, y in (start, end)))

        tab.open(url)
        tab.wait_for("[data-testid=plot] .title", "a")
        drag((at(7), at(6)), (1.02, 1.02))
        tab.wait_for("[data-testid=certificate]", "Real:")
        assert texts(path) == ["bad if a >= 7 and b >= 6"]
        drag((at(8), at(8)), (at(7), at(7)))
        tab.wait_for("[data-testid=plot] .edge", "≥ 6")
        tab.press("c")
        tab.wait_for("[data-testid=layer]", "says fine")
        tab.wait_for("[data-testid=status]", "Saved")
        assert texts(path) == ["fine if a >= 6 and b >= 5"]
        tab.click("[aria-label^=Undo]")
        tab.wait_for("[data-testid=layer]", "says bad")
        tab.click("[role=tab]:nth-child(3)")
        tab.wait_for("[data-testid=sql]", Multibox.load(path).to_sql())
        canvas = "document.querySelector('.rows canvas').getContext('2d')"
        assert tab.evaluate(f"{canvas}.getImageData(0, 0, 200, 200).data.some(Boolean)")
        assert not tab.errors
