"""The pages in a real Chromium."""

import pytest

from tests.real import cifar
from tests.report.conftest import HOSTILE, KINDS
from tests.report.using import opened, planted_findings, shown
from ungarble.report import to_html
from ungarble.transforms import Turn

# The contrast of each piece of text with the nearest background, and its size on the screen.
WORST_TEXT = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
    .reduce((sum, v, k) => sum + [0.2126, 0.7152, 0.0722][k] * (v / 255) ** 2.2, 0.05);
  const behind = (e) => {
    const colour = getComputedStyle(e).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : colour;
  };
  const tags = "p, h1, h2, h3, td, th, dt, dd, a, code, figcaption, small, button, label, output, "
    + "legend, .badge, text, tspan";
  const texts = [...document.querySelectorAll(tags)]
    .filter((e) => e.checkVisibility() && e.textContent.trim());
  const measures = texts.map((e) => {
    const style = getComputedStyle(e), drawn = e instanceof SVGElement;
    const ratio = light(drawn ? style.fill : style.color) / light(behind(e));
    const zoom = drawn ? e.ownerSVGElement.getScreenCTM().a : 1;
    return [Math.max(ratio, 1 / ratio), parseFloat(style.fontSize) * zoom];
  });
  return [0, 1].map((k) => Math.min(...measures.map((each) => each[k])));
}"""
# The text that leaves the screen, or its plot, or is hidden in a box that scrolls sideways.
CUT_OFF = """() => [...document.querySelectorAll("td, p, code, label, figcaption, h1, h2, text")]
  .filter((e) => {
    const own = e.getBoundingClientRect();
    const room = (e.ownerSVGElement ?? document.documentElement).getBoundingClientRect();
    const hidden = !e.ownerSVGElement && e.scrollWidth > e.clientWidth + 1 && e.clientWidth;
    const outside = own.left < room.left - 1 || own.right > room.right + 1;
    return e.checkVisibility() && (outside || hidden);
  }).map((e) => e.textContent)"""


@pytest.mark.parametrize("kind", KINDS)
def test_a_page_is_legible_narrow_and_wide_light_and_dark(page, pages, kind):
    opened(page, pages / f"{kind}.html")
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    page.evaluate("Promise.all([...document.images].map((image) => image.decode()))")
    for width, scheme in ((320, "light"), (1100, "dark")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        contrast, size = page.evaluate(WORST_TEXT)
        assert (contrast > 4.5, size >= 11) == (True, True), (width, scheme, contrast, size)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(CUT_OFF) == []


def test_the_controls_work_by_keyboard(page, pages):
    page.goto((pages / "scan.html").as_uri())
    page.locator("#group-2 [value=accept]").press("ArrowRight")
    page.locator("#command .copy").press("Enter")
    page.get_by_text("Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()").endswith(", skip=['stride-1'])")

    def drawing(selector):
        return page.locator(selector).last.evaluate("(canvas) => canvas.toDataURL()")

    before = drawing("#maps canvas")
    page.locator("#maps canvas").first.press("ArrowRight")
    assert page.locator("#maps output").text_content() == "row 16, column 17"
    assert drawing("#maps canvas") != before
    page.locator("#maps canvas").first.hover(position={"x": 1, "y": 1})
    assert page.locator("#maps output").text_content() == "row 0, column 0"

    scrambled = drawing("#journey canvas")
    page.locator("#journey input").press("End")
    home = drawing("#journey canvas")
    page.locator("#journey input").press("Home")
    assert drawing("#journey canvas") == scrambled != home
    page.fill("#journey input", "90")
    page.locator("#journey button").press("Enter")
    page.locator("#journey input").evaluate(
        "(slider) => new Promise((done) => setInterval(() => slider.value === '100' && done(), 50))"
    )
    assert drawing("#journey canvas") == home


def test_the_command_stays_in_view(page, pages):
    page.set_viewport_size({"width": 360, "height": 640})
    opened(page, pages / "scan.html")
    for place in ("h1", "#group-3", "#journey"):
        page.locator(place).scroll_into_view_if_needed()
        box = page.locator("#command").bounding_box()
        assert 640 * 0.55 < box["y"] < box["y"] + box["height"] <= 641


def test_the_copy_button_keeps_clear_of_a_command_without_switches(page):
    images = cifar()[:2]
    page.set_viewport_size({"width": 375, "height": 640})
    page.goto("about:blank")
    page.set_content(to_html(planted_findings(images, {"turn-1": ([0], Turn("flip"))})))
    page.locator("#command[data-ready]").wait_for()
    button, box = (page.locator(f"#command .{name}").bounding_box() for name in ("copy", "code"))
    assert button["y"] + button["height"] <= box["y"]


def test_before_and_after_are_enlarged_and_compared(page, pages):
    opened(page, pages / "scan.html")
    page.check("#group-1 [value=mirror]")
    figures, views = page.locator("#group-1 .follows figure"), page.locator("#viewer img")
    figures.first.locator("button").press("Enter")
    page.keyboard.press("ArrowRight")
    assert page.locator("#viewer output").text_content().endswith("2 of 24")
    assert (shown(views) == shown(figures.nth(1).locator("img"))).all()
    before, after = (view.bounding_box() for view in views.all())
    assert min(before["width"], before["height"]) > 500
    assert before["x"] < after["x"]
    page.check("#viewer [name=overlay]")
    page.fill("#viewer [name=zoom]", "4")
    before, after = (view.bounding_box() for view in views.all())
    assert before == after
    assert before["height"] > 2000
    page.keyboard.press("Escape")
    assert not page.locator("#viewer").is_visible()


@pytest.mark.parametrize(
    ("kind", "answers"),
    [
        (
            "scan",
            {
                "160.PNG": "160.png in stride-1 (partial)",
                "/home/me/photos/399.png": "399.png in no group",
                "layout-1": "199.png in layout-1 (exact)",
                ".txt": f"{HOSTILE}.txt skipped: not an image file",
                "400.png": "The source has no such name.",
                ".png": "These are the first 25 of 400.",
            },
        ),
        ("repair", {"160.png": "in stride-1, left as found", "149.png": "permutation-1, repaired"}),
    ],
)
def test_any_file_is_looked_up(page, pages, kind, answers):
    opened(page, pages / f"{kind}.html")
    for query, answer in answers.items():
        page.fill("#lookup input", query)
        page.locator("#lookup").filter(has_text=answer).wait_for(timeout=5000)
