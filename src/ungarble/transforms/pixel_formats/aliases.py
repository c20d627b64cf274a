"""Other names for the formats of the table.

Each standard has a list of its own, because they give one name to different layouts. `YUV444` is
packed in V4L2 and planar in DRM. DRM names the components from the highest bit of a little-endian
word, so its `RGB888` has blue first in memory, and V4L2 does that for some formats only.
"""

MOSAICS = ("rggb", "bggr", "grbg", "gbrg")


def _parse(text: str) -> dict[str, str]:
    """Read entries such as `ALIAS=name`. A name alone is the same in the standard and the table."""
    entries = (word.split("=") for word in text.split())
    return {entry[0].lower(): entry[-1] for entry in entries}


def _for_each_mosaic(text: str) -> dict[str, str]:
    """Read entries in which {0} stands for a pattern such as rggb, and {1} for its first row."""
    return _parse(" ".join(text.format(mosaic, mosaic[:2]) for mosaic in MOSAICS))


_IN_V4L2_AND_DRM = """
    YUYV=yuyv422 UYVY=uyvy422 YVYU=yvyu422 VYUY Y210=y210le Y212=y212le Y216=y216le
    NV12 NV21 NV16 NV61 NV24 NV42 P010=p010le P012=p012le YUV420=yuv420p YVU420 RGB565=rgb565le
"""

# From linux/videodev2.h and the kernel's documentation of image formats.
V4L2 = _parse(
    _IN_V4L2_AND_DRM
    + """
    GREY=gray Y10=gray10le Y12=gray12le Y14=gray14le Y16=gray16le Y16_BE=gray16be Y012=gray16le
    Y10P Y12P Y14P Y10BPACK
    RGB24 BGR24 RGB48=rgb48le BGR48=bgr48le RGB565X=rgb565be
    RGB444=rgb444le XRGB444=rgb444le XBGR444=bgr444le
    RGB555=rgb555le XRGB555=rgb555le XBGR555=bgr555le RGB555X=rgb555be XRGB555X=rgb555be
    YUV422P NV12M=nv12 NV21M=nv21 NV16M=nv16 NV61M=NV61
    YUV420M=yuv420p YUV422M=yuv422p YUV444M=yuv444p YVU420M=YVU420 YVU422M=YVU422 YVU444M=YVU444
    YUV444=xyuv4444 YUV555 YUV565 YUV24
    AYUV32=ayuv XYUV32 YUV32=XYUV32 VUYA32=vuya VUYX32=vuyx YUVA32 YUVX32
    """
) | _for_each_mosaic(
    """
    S{0}8=bayer_{0}8 S{0}10 S{0}12 S{0}14 S{0}16=bayer_{0}16le S{0}10P S{0}12P S{0}14P
    """
)
# FFmpeg, Qt and SDL give these names other byte orders, so they need their prefix.
V4L2_PREFIXED = _parse(
    """
    RGB32=0rgb ARGB32=argb XRGB32=0rgb RGBA32=rgba RGBX32=rgb0
    BGR32=bgr0 ABGR32=bgra XBGR32=bgr0 BGRA32=abgr BGRX32=0bgr
    """
)

# From drm/drm_fourcc.h.
DRM = _parse(
    _IN_V4L2_AND_DRM
    + """
    R1=monob R2=gray2 R4=gray4 R8=gray R10=gray10le R12=gray12le R16=gray16le D1=monow
    XRGB4444=rgb444le XBGR4444=bgr444le XRGB1555=rgb555le XBGR1555=bgr555le BGR565=bgr565le
    RGB888=bgr24 BGR888=rgb24 XRGB2101010=x2rgb10le XBGR2101010=x2bgr10le
    XRGB8888=bgr0 XBGR8888=rgb0 RGBX8888=0bgr BGRX8888=0rgb
    ARGB8888=bgra ABGR8888=rgba RGBA8888=abgr BGRA8888=argb
    ARGB16161616=bgra64le ABGR16161616=rgba64le ABGR16161616F=rgbaf16le
    AYUV=vuya XYUV8888=vuyx AVUY8888=YUVA32 XVUY8888=YUVX32 VUY888=YUV24 XVYU2101010=xv30le
    P016=p016le P210=p210le YUV422=yuv422p YUV444=yuv444p YVU422 YVU444
    """
)

# From GenICam's Pixel Format Naming Convention, with the older names of GigE Vision. Samples of 10
# to 14 bits lie in the low bits of a little-endian word. Packed components start at the lowest bit.
GENICAM = _parse(
    """
    Mono1p=gray1_lsb Mono2p=gray2_lsb Mono4p=gray4_lsb Mono8=gray Mono8s=int8 Mono8Signed=int8
    Mono10=gray10le Mono12=gray12le Mono14=gray14le Mono16=gray16le Mono32=gray32le
    Mono10pmsb=Y10BPACK Mono12pmsb=Y12BPACK Mono14pmsb=Y14BPACK
    RGB8=rgb24 BGR8=bgr24 RGBa8=rgba BGRa8=bgra RGB8_Planar=rgbp RGB16_Planar=rgbp16le
    RGB8Packed=rgb24 BGR8Packed=bgr24 RGBA8Packed=rgba BGRA8Packed=bgra
    RGB10=rgb48le RGB12=rgb48le RGB14=rgb48le RGB16=rgb48le RGBa16=rgba64le
    BGR10=bgr48le BGR12=bgr48le BGR14=bgr48le BGR16=bgr48le BGRa16=bgra64le
    RGB565p=bgr565le BGR565p=rgb565le RGB10p32=x2bgr10le
    YUV422_8=yuyv422 YCbCr422_8=yuyv422 YUV422_8_UYVY=uyvy422 YCbCr422_8_CbYCrY=uyvy422
    YUV422Packed=uyvy422 YCbCr8=YUV24 YUV8_UYV YCbCr8_CbYCr=YUV8_UYV YUV444Packed=YUV8_UYV
    """
) | _for_each_mosaic(
    """
    Bayer{1}8=bayer_{0}8 Bayer{1}10=S{0}10 Bayer{1}12=S{0}12 Bayer{1}14=S{0}14
    Bayer{1}16=bayer_{0}16le
    Bayer{1}10pmsb=S{0}10BPACK Bayer{1}12pmsb=S{0}12BPACK Bayer{1}14pmsb=S{0}14BPACK
    """
)

# FourCCs and everyday names. These list their components in the order of memory.
USUAL = _parse(
    """
    gray8=gray y8=gray y800=gray yuy2=yuyv422 i420=yuv420p iyuv=yuv420p yu12=yuv420p i422=yuv422p
    i444=yuv444p yuv444=yuv444p yv12=YVU420 yv16=YVU422 yv24=YVU444
    rgb=rgb24 bgr=bgr24 rgb888=rgb24 bgr888=bgr24 rgbx=rgb0 bgrx=bgr0 xrgb=0rgb xbgr=0bgr
    """
)

ALIASES = {
    **V4L2,
    **GENICAM,
    **USUAL,
    **{f"v4l2_pix_fmt_{alias}": name for alias, name in (V4L2 | V4L2_PREFIXED).items()},
    **{f"drm_format_{alias}": name for alias, name in DRM.items()},
}
"""For each name in lower case, that of a format of the table, in any case."""
