"""Screens, pages and line drawings."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from training.made.canvas import Canvas
from training.made.drawings import FONTS, LETTERS, load_font
from ungarble._core import Array

LINES = 12  # of each size and font, which are set once and then reused


@cache
def _set_line(font: str, size: int, sharp: bool, number: int) -> Image.Image:
    """Return the mask of a long line of random text."""
    line = Image.new("L", (900, size + size // 3))
    draw = ImageDraw.Draw(line)
    draw.fontmode = "1" if sharp else "L"
    letters = np.random.default_rng(number).choice(LETTERS, 2000 // size)
    draw.text((0, 0), "".join(letters), 255, load_font(font, size))
    return line


def _fill_with_text(
    c: Canvas, page: Image.Image, box: tuple[int, ...], ink: tuple[int, ...]
) -> None:
    """Write paragraphs, a list or a table into a rectangle."""
    left, top, right, bottom = box
    font, size, sharp = c.pick(*FONTS), c.pick(7, 9, 11, 13, 18), c.chance(0.2)
    pitch, columns = size + c.pick(2, 4, 9), c.pick(1, 1, 1, 2, 4)
    span, ragged, ruled = (right - left) // columns, c.pick(0.9, 0.9, 0.1), c.chance(0.2)
    for y in range(top + 2, bottom - size, pitch):
        for x in range(left + 3, right - span // 2, max(span, 1)) if c.rng.random() > 0.1 else ():
            start, length = int(c.rng.integers(300)), int((span - 6) * c.rng.uniform(ragged, 1))
            line = _set_line(font, size, sharp, int(c.rng.integers(LINES)))
            page.paste(ink, (x, y), line.crop((start, 0, start + max(length, 1), line.height)))
            if ruled:
                ImageDraw.Draw(page).rectangle(
                    [x - 3, y - 1, x + span - 3, y + pitch - 1], None, ink
                )


def screens(c: Canvas) -> Array:
    """Windows with title bars, text, icons and pictures, on a desktop or a page."""
    light, dark = ((255,) * 3, (240,) * 3, (222, 226, 230)), ((0,) * 3, (32, 34, 40))
    papers, ink = c.pick((light, dark[0]), (light, dark[0]), (dark, (210,) * 3))
    page = Image.new("RGB", c.shape[::-1], papers[-1])
    if c.chance(0.15):
        page.paste(Image.fromarray(c.photograph()))
    draw, panes = ImageDraw.Draw(page), [[0, 0, c.width, c.height]]
    for _ in range(c.pick(0, 1, 2, 4, 7)):
        pane, axis = panes[c.rng.integers(len(panes))], int(c.rng.integers(2))
        cut = int(pane[axis] + (pane[axis + 2] - pane[axis]) * c.rng.uniform(0.1, 0.9))
        panes.append([*pane])
        pane[axis + 2] = panes[-1][axis] = cut
    for left, top, right, bottom in (
        each for each in panes if each[3] - each[1] > 8 < each[2] - each[0]
    ):
        left, top = left + c.pick(0, 0, 3), top + c.pick(0, 0, 3)
        paper, content = papers[c.rng.integers(len(papers))], c.rng.random()
        draw.rectangle([left, top, right - 1, bottom - 1], paper, c.pick(None, (150,) * 3))
        if c.rng.random() < 0.4 and bottom - top > 30:
            draw.rectangle([left, top, right - 1, top := top + 14], c.colour())
        if content < 0.15:
            page.paste(Image.fromarray(c.photograph(bottom - top, right - left)), (left, top))
        elif content < 0.3:
            side = c.pick(16, 24, 32)
            for x in range(left + 2, right - side, side + 6):
                icon = Image.fromarray(c.sprite(side, side))
                page.paste(icon, (x, top + 2), icon)
        elif content < 0.92:
            _fill_with_text(c, page, (left, top, right, bottom), ink)
    return np.asarray(page)


def line_drawings(c: Canvas) -> Array:
    """Outlines, boxes, hatching and screentone, in two levels or a few colours."""
    ground, stroke = c.pick((255, 0), (255, 0), (0, 255))
    page, rng = Image.new("RGB", c.shape[::-1], (ground,) * 3), c.rng
    draw, coloured = ImageDraw.Draw(page), c.chance(0.3)
    for _ in range(c.pick(4, 12, 40, 100)):
        centre, reach = rng.random(2) * c.shape[::-1], rng.random(2) ** 2 * c.shape[::-1] / 2 + 2
        box, ink = [*(centre - reach), *(centre + reach)], c.colour() if coloured else (stroke,) * 3
        match rng.integers(5):
            case 0:
                draw.rectangle(box, c.pick(None, (ground,) * 3), ink, c.pick(1, 1, 3))
            case 1:
                draw.ellipse(box, ink if rng.random() < 0.2 else None, ink, c.pick(1, 2))
            case 2:
                for x in np.arange(box[0], box[2], c.pick(2, 3, 5)):
                    draw.line([x, box[1], x + c.pick(0, 1) * reach[1], box[3]], ink)
            case _:
                path = centre + rng.normal(0, 2, (12, 2)).cumsum(axis=0).cumsum(axis=0)
                draw.line(path.ravel().tolist(), ink, c.pick(1, 1, 2))
    return np.asarray(page)


KINDS = (screens, line_drawings)
