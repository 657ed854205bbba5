"""Decode a text file. Any file that is not Unicode is ambiguous, since no detector is reliable."""

import math
import re
from collections.abc import Iterable

from .messages import TableError, TableNote, quote_cells

ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western (Windows-1252)",
    "mac-roman": "Western (Mac)",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1257": "Baltic",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "gb18030": "Chinese, simplified",
    "big5": "Chinese, traditional",
    "cp932": "Japanese",
    "cp949": "Korean",
}
_MAX_PREVIEW_BYTES = 60


def decode_text(data: bytes, encoding: str | None) -> tuple[str, str]:
    """Return the text of `data`, and its encoding."""
    if encoding:
        try:
            return data.decode(encoding), encoding
        except UnicodeError, LookupError:
            message = f"This is not text in {encoding}. Choose another encoding."
            raise TableError(message, "encoding") from None
    from charset_normalizer import from_bytes

    # The threshold and the ranking assume prose: `best` reads some UTF-8 tables as Windows-1252.
    matches = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None:
        names = quote_cells(list(preview_encodings(data, ["cp1252"]).values()))
        raise TableError(
            f"The file is not Unicode, and does not read as text in Windows-1252: {names}. "
            "If it is text, choose its encoding or save it as UTF-8.",
            "encoding",
        )
    return str(match), match.encoding.replace("_", "-")


def build_encoding_note(text: str) -> TableNote:
    """Return the note for `text` that was assumed to be Windows-1252, with its affected names."""
    start = match.start() if (match := re.search(r"[^\0-\x7f]", text)) else 0
    cells = re.split(r'[,;\t|"\r\n]', text[max(start - 40, 0) : start + 1000])
    examples = list(dict.fromkeys(cell.strip() for cell in cells if not cell.isascii()))
    return TableNote(
        f"The file is not Unicode, so it is read as Windows-1252: {quote_cells(examples)}. "
        "If that is garbled, choose its encoding or save it as UTF-8.",
        "encoding",
    )


def preview_encodings(data: bytes, encodings: Iterable[str]) -> dict[str, str]:
    """Return the first words of `data` that are not ASCII, as each of `encodings` decodes them."""
    match = re.search(rb"[A-Za-z]{0,20}[\x80-\xff][^\r\n]*", data)
    excerpt = match[0][:_MAX_PREVIEW_BYTES] if match else b""
    return {name: " ".join(excerpt.decode(name, "replace").split()) for name in encodings}
