"""Embed a document in an exported PNG or SVG, and extract it again.

The document is one XML element, identical in a PNG text chunk and in SVG metadata. A regular
expression finds it, so untrusted files never reach an image decoder or an XML parser.
"""

import base64
import binascii
import re
import zlib

from engine.core.errors import Refusal

EMBEDDING_SUFFIXES = (".png", ".svg")
_SCENE_ELEMENT_PATTERN = re.compile(rb"<fdgui:scene\b[^<>]{0,200}>([^<]*+)")
# Huffman-only coding needs at least one bit per byte, so valid data never expands by more.
_MAX_EXPANSION_RATIO = 8


def encode_scene_element(text: str) -> str:
    compressor = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    payload = base64.b64encode(compressor.compress(text.encode()) + compressor.flush()).decode()
    return f'<fdgui:scene xmlns:fdgui="urn:fdgui">{payload}</fdgui:scene>'


def extract_scene_text(file_contents: bytes, max_bytes: int) -> str:
    """Return the text that `encode_scene_element` embedded, if it is at most `max_bytes` long."""
    if not (match := _SCENE_ELEMENT_PATTERN.search(file_contents)):
        raise Refusal(
            "This figure carries no scene. Only a PNG or SVG that fdgui exported does, and "
            "another program may drop it on saving."
        )
    corruption_error = Refusal("The scene in this figure is damaged. Export the figure again.")
    try:
        compressed, decompressor = base64.b64decode(match[1]), zlib.decompressobj()
        text = decompressor.decompress(
            compressed, min(_MAX_EXPANSION_RATIO * len(compressed) + 1, max_bytes)
        ).decode()
    except binascii.Error, zlib.error, UnicodeDecodeError:
        raise corruption_error from None
    if not decompressor.eof:
        raise corruption_error
    return text
