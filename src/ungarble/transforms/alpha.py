"""Helpers for faults of value that strike the colours of an image and may spare its alpha.

Such a transform has a field `alpha`. True means that the last channel is alpha and is left alone,
and False that every channel is changed. None takes the last of two or four channels for alpha.
"""

from ungarble._core import Array

CHANNELS_WITH_ALPHA = (2, 4)


def keep_alpha(changed: Array, images: Array, alpha: bool | None) -> Array:
    """Copy the alpha channel of `images` into `changed`, a new array, and return that."""
    if alpha or (alpha is None and images.shape[-1] in CHANNELS_WITH_ALPHA):
        changed[..., -1] = images[..., -1]
    return changed


def keep_alpha_code(code: str, alpha: bool | None) -> str:
    """Extend an expression that changes every channel of `x`, so that it does `keep_alpha`."""
    kept = f"np.dstack([({code})[..., :-1], x[..., -1]])"
    if alpha is None:
        return f"({kept} if x.shape[2:] in ((2,), (4,)) else {code})"
    return kept if alpha else code
