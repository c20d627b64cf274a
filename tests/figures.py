"""Pictures as Matplotlib shows them by default."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure


def imshow(*pictures, title="", bare=False, bar=False, **options):
    figure = Figure()
    for axes, picture in zip(
        figure.subplots(1, len(pictures), squeeze=False)[0], pictures, strict=True
    ):
        shown = axes.imshow(picture, **options)
        axes.set_title(title)
        axes.axis("off" if bare else "on")
        if bar:
            figure.colorbar(shown)
    (canvas := FigureCanvasAgg(figure)).draw()
    return np.array(canvas.buffer_rgba())


def in_a_window(screen):
    """With a title bar above and a tool bar below."""
    window = np.pad(screen[..., :3], ((30, 36), (0, 0), (0, 0)), constant_values=240)
    window[:30], window[-28:-8, 8:200:7] = (48, 48, 52), 20
    return window
