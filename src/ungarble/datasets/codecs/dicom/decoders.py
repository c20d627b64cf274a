"""A plugin for pydicom, which by itself decodes no lossless or 12-bit JPEG, and no JPEG-LS."""

import threading
from typing import Any

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.pixels.decoders.base import get_decoder

from ungarble._core import InputError

_CODECS = {
    **dict.fromkeys([uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit], "jpeg8"),
    **dict.fromkeys([uid.JPEGLSLossless, uid.JPEGLSNearLossless], "jpegls"),
    **dict.fromkeys([*uid.JPEG2000TransferSyntaxes], "jpeg2k"),
}
DECODER_DEPENDENCIES = dict.fromkeys(_CODECS, ("imagecodecs",))
_ADDING = threading.Lock()


def is_available(syntax: str) -> bool:
    return syntax in _CODECS


def decode_frame(data: bytes, runner: Any) -> bytes:
    samples = getattr(imagecodecs, f"{_CODECS[runner.transfer_syntax]}_decode")(data)
    if runner.samples_per_pixel > 1:
        runner.set_option("planar_configuration", 0)
    return samples.astype(np.dtype(f"<u{runner.bits_allocated // 8}")).tobytes()


def decoder_for(syntax: uid.UID) -> Any:
    """Pydicom's own, with this plugin as its last resort."""
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        raise InputError(f"the transfer syntax {syntax.name} is not read") from None
    with _ADDING:
        if syntax in _CODECS and "ungarble" not in decoder.available_plugins:
            decoder.add_plugin("ungarble", (__name__, decode_frame.__name__))
    return decoder
