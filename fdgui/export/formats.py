"""Encodes a page as PNG, SVG or PDF. All three formats use the page's `paint` method."""

import io
import re
from collections.abc import Iterable
from contextlib import ExitStack

from PIL import Image
from PIL.PngImagePlugin import PngInfo
from PySide6.QtCore import QBuffer, QIODevice, QMarginsF, QRect, QSizeF, Qt
from PySide6.QtGui import QImage, QPageSize, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator

from .job_runner import JobRunner
from .options import COLUMN_PRESET, COLUMN_WIDTH_MM
from .slide import ExportPage
from .svg_polygons import merge_polygon_groups


def render_qimage(page: ExportPage, scale: float = 1) -> QImage:
    width, height = (max(round(side * scale), 1) for side in page.size)
    if page.options.is_transparent:
        image = QImage(width, height, QImage.Format.Format_ARGB32_Premultiplied)
    else:
        image = QImage(width, height, QImage.Format.Format_RGB32)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.scale(scale, scale)
        page.paint(painter)
    return image


def render_pillow_image(page: ExportPage) -> Image.Image:
    """Render `page` to a Pillow image, which any thread may use."""
    image = render_qimage(page)
    if page.options.is_transparent:
        image.convertTo(QImage.Format.Format_RGBA8888)
        return Image.frombytes("RGBA", page.size, bytes(image.constBits()))
    image.convertTo(QImage.Format.Format_RGBX8888)
    return Image.frombytes("RGB", page.size, bytes(image.constBits()), "raw", "RGBX")


def encode_png(page: ExportPage, embedded_scene: str, run_job: JobRunner) -> bytes:
    image = render_pillow_image(page)
    buffer, png_info = io.BytesIO(), PngInfo()
    png_info.add_text("fdgui", embedded_scene)
    run_job(lambda: image.save(buffer, "png", pnginfo=png_info, dpi=(page.options.dpi,) * 2))
    return buffer.getvalue()


def encode_svg(page: ExportPage, embedded_scene: str) -> bytes:
    buffer = QBuffer()
    generator = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
    generator.setOutputDevice(buffer)
    generator.setTitle("")
    generator.setDescription("")
    generator.setResolution(96)
    generator.setViewBox(QRect(0, 0, *page.size))
    with QPainter(generator) as painter:
        page.paint(painter)
    # Qt would write the size in rounded millimetres, which viewers round up by a pixel.
    width, height = page.size
    size_attributes = f'width="{width}" height="{height}"'
    if page.options.size == COLUMN_PRESET:
        height_mm = COLUMN_WIDTH_MM * height / width
        size_attributes = f'width="{COLUMN_WIDTH_MM}mm" height="{height_mm:.2f}mm"'
    svg_text = bytes(buffer.data().data()).decode().replace("<svg", f"<svg {size_attributes}", 1)
    svg_text = merge_polygon_groups(svg_text)
    svg_text = svg_text.replace("</svg>", f"<metadata>{embedded_scene}</metadata>\n</svg>")
    # A viewer without the font would otherwise fall back to a serif font.
    svg_text = re.sub(r'font-family="([^"<]*)"', r'''font-family="'\1', sans-serif"''', svg_text)
    return svg_text.encode()


def encode_pdf(pages: Iterable[ExportPage]) -> bytes:
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setCreator("fdgui")
    writer.setResolution(96)
    with ExitStack() as stack:
        painter = None
        for page in pages:
            size_in_inches = QSizeF(*page.size) / page.options.dpi
            match_policy = QPageSize.SizeMatchPolicy.ExactMatch
            writer.setPageSize(QPageSize(size_in_inches, QPageSize.Unit.Inch, "", match_policy))
            writer.setPageMargins(QMarginsF())
            if painter:
                writer.newPage()
            painter = painter or stack.enter_context(QPainter(writer))
            painter.resetTransform()
            painter.scale(96 / page.options.dpi, 96 / page.options.dpi)
            page.paint(painter)
    return bytes(buffer.data().data())
