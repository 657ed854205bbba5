"""Pixel access to Qt images."""

import numpy as np
from PySide6.QtGui import QImage


def to_rgb_array(image):
    """Return the (height, width, 3) integer RGB values of the `QImage` `image`."""
    image = image.convertToFormat(QImage.Format.Format_RGBX8888)
    return np.array(image.constBits(), int).reshape(image.height(), image.width(), 4)[..., :3]
