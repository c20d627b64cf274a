"""The pages in a real Chromium."""

import shutil

import pytest

from tests.report.conftest import KINDS

# The contrast of each piece of text with the nearest background, and its size on the screen.
WORST_TEXT = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
    .reduce((sum, v, k) => sum + [0.2126, 0.7152, 0.0722][k] * (v / 255) ** 2.2, 0.05);
  const behind = (e) => {
    const colour = getComputedStyle(e).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : colour;
  };
  const tags = "p, h1, h2, h3, td, th, code, figcaption, button, .badge, text";
  const texts = [...document.querySelectorAll(tags)]
    .filter((e) => e.checkVisibility() && e.textContent.trim());
  const measures = texts.map((e) => {
    const style = getComputedStyle(e), drawn = e.tagName === "text";
    const ratio = light(drawn ? style.fill : style.color) / light(behind(e));
    const zoom = drawn ? e.ownerSVGElement.getScreenCTM().a : 1;
    return [Math.max(ratio, 1 / ratio), parseFloat(style.fontSize) * zoom];
  });
  return [0, 1].map((k) => Math.min(...measures.map((each) => each[k])));
}"""


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="the `browser` extra is not installed")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A tab, which must end without an error, a dialog, or a request beyond its own file."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    tab, troubles = context.new_page(), []
    tab.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    tab.on("pageerror", lambda error: troubles.append(error))
    tab.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    tab.on(
        "request",
        lambda r: r.is_navigation_request() or r.url.startswith("data:") or troubles.append(r.url),
    )
    yield tab
    context.close()
    assert troubles == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_page_is_legible_narrow_and_wide_light_and_dark(page, pages, kind):
    page.goto((pages / f"{kind}.html").as_uri())
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    for width, scheme in ((390, "light"), (390, "dark"), (1400, "light"), (1400, "dark")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        contrast, size = page.evaluate(WORST_TEXT)
        assert (contrast > 4.5, size >= 8) == (True, True), (width, scheme, contrast, size)
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_controls_work_by_keyboard(page, pages):
    page.goto((pages / "scan.html").as_uri())
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    page.get_by_text("Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()").startswith("ungarble repair ")
    page.locator("summary").first.press("Enter")
    assert page.locator("details td").first.is_visible()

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
    page.locator("#journey button").press("Enter")
    page.locator("#journey input").evaluate(
        "(slider) => new Promise((done) => setInterval(() => slider.value === '100' && done(), 50))"
    )
    assert drawing("#journey canvas") == home
