"""From an image file to the pixels that are drawn."""

import math
import os

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy import ndimage

import solverlang as sl

Mask = NDArray[np.bool_]
Source = str | os.PathLike[str] | Image.Image
MOST_PIXELS = 50_000_000
_LONGEST_SIDE = 512  # larger images are reduced
_BUSIEST_EDGE = 0.25  # the share of the edge that may be ink
_OF_NEAREST_STROKE, _OF_STRONGEST = 0.4, 0.2  # the contrast at which a pixel is ink


def _channels(image: Image.Image, name: str) -> NDArray[np.float32]:
    if image.width * image.height > MOST_PIXELS:
        raise sl.InputError(f"{name}: over the limit of {MOST_PIXELS:,} pixels; shrink it")
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        return np.asarray(image, np.float32)[:, :, None]
    # With colours multiplied by opacity, all that is transparent is one colour.
    return np.asarray(image.convert("RGBA").convert("RGBa"))


def read_ink(source: Source, name: str) -> Mask:
    """Ink is what differs from the colour at the image's edge."""
    try:
        if isinstance(source, Image.Image):
            channels = _channels(source, name)
        else:
            with Image.open(source) as image:
                channels = _channels(image, name)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or "not an image, or a damaged or huge one"
        raise sl.InputError(f"{name}: {cause}") from None
    edge = np.concatenate([channels[0], channels[-1], channels[:, 0], channels[:, -1]])
    contrast = np.zeros(channels.shape[:2], np.float32)
    for index, paper in enumerate(np.median(edge, axis=0).astype(np.float32)):
        np.maximum(contrast, np.abs(channels[:, :, index] - paper), out=contrast)
    if (factor := math.ceil(max(contrast.shape) / _LONGEST_SIDE)) > 1:
        for axis in (0, 1):  # by the maximum, which keeps thin lines
            starts = np.arange(0, contrast.shape[axis], factor)
            contrast = np.maximum.reduceat(contrast, starts, axis)
    nearest = ndimage.maximum_filter(contrast, 1 + 2 * max(2, max(contrast.shape) // 64))
    ink: Mask = contrast > np.maximum(_OF_NEAREST_STROKE * nearest, _OF_STRONGEST * contrast.max())
    if np.concatenate([ink[0], ink[-1], ink[:, 0], ink[:, -1]]).mean() > _BUSIEST_EDGE:
        raise sl.InputError(
            f"{name}: its edge is not one colour; draw shapes on a plain background"
        )
    return ink
