"""What the transforms that name a picture's true pixel format have in common."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from ungarble.transforms.pixel_formats import pixel_format, twin
from ungarble.transforms.protocol import Transform, chain
from ungarble.transforms.symmetries import ChannelOrder


@dataclass(frozen=True)
class Formatted(Transform):
    """A transform whose first step writes the true picture in a pixel format."""

    format_field: ClassVar[str]
    """The field that names that format. Its value may be empty, for samples of no named format."""

    def exchange_colours(self) -> Self | None:
        """Return this transform with red for blue or U for V, if the table has such a format."""
        name = getattr(self, self.format_field)
        if not name or (other := twin(pixel_format(name))) is None:
            return None
        change: dict[str, Any] = {self.format_field: other.name}
        return replace(self, **change)

    def after(self, earlier: Transform) -> Transform:
        """Absorb an exchange of red and blue into the name of an RGB format."""
        other = self.exchange_colours() if earlier == ChannelOrder("bgr") else None
        if other and pixel_format(getattr(self, self.format_field)).model in ("rgb", "grey"):
            return other
        return chain(earlier, self)
