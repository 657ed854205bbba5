"""Stream large matrices to and from TOML entries in base64, a line at a time.

An entry is `ROWSxCOLUMNS-DIGEST = '''…'''`, and holds little-endian 64-bit floats row by row. No
step copies a whole entry as text, so memory use stays low and other threads keep running.
"""

import base64
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np

from engine.core.errors import Refusal
from engine.core.progress import checkpoint, iterate_chunks
from engine.sources.frozen_matrix import FrozenMatrix

type Matrices = dict[str, FrozenMatrix]  # by `format_matrix_key`

_BYTES_PER_LINE = 3 * 2**16  # a multiple of 3, so that only the last line has padding
_MAX_LINE_LENGTH = 2 * _BYTES_PER_LINE
_DELIMITER = b"'''"
_ENTRY_PATTERN = re.compile(rb"((\d{1,9})x(\d{1,9})-[0-9a-f]+) *= *'''")


def format_matrix_key(matrix: FrozenMatrix) -> str:
    row_count, column_count = matrix.array.shape
    return f"{row_count}x{column_count}-{matrix.digest[:16].hex()}"


def encode_matrix_block(matrix: FrozenMatrix) -> Iterator[bytes]:
    raw_bytes = matrix.array.reshape(-1).view(np.uint8)
    yield f"{format_matrix_key(matrix)} = ".encode() + _DELIMITER + b"\n"
    for chunk in iterate_chunks(len(raw_bytes), _BYTES_PER_LINE):
        yield base64.b64encode(raw_bytes[chunk].tobytes()) + b"\n"
    yield _DELIMITER + b"\n"


def read_matrix_blocks(file: BinaryIO) -> Matrices:
    """Read entries up to the end of `file`. Raise `Refusal` if one does not match its key."""
    matrices: Matrices = {}
    lines = (line.strip() for line in iter(lambda: file.readline(_MAX_LINE_LENGTH), b""))
    for line in lines:
        if not line or line.startswith(b"#"):
            continue
        if not (match := _ENTRY_PATTERN.fullmatch(line)):
            raise Refusal("Only encoded tables may follow [matrices]. Put any scene before it.")
        key, shape = match[1].decode(), (int(match[2]), int(match[3]))
        try:
            matrices[key] = _decode_matrix(lines, shape)
            is_intact = format_matrix_key(matrices[key]) == key
        except ValueError, Refusal:
            is_intact = False
        if not is_intact:
            raise Refusal(f"The table of {shape[0]:,} rows under [matrices] is damaged.")
    return matrices


def _decode_matrix(lines: Iterable[bytes], shape: tuple[int, int]) -> FrozenMatrix:
    raw_bytes = bytearray()  # not preallocated, since `shape` is untrusted
    expected_size = max(8 * shape[0] * shape[1], 1)
    for line in lines:
        if line == _DELIMITER:
            break
        raw_bytes += base64.b64decode(line)
        checkpoint(min(len(raw_bytes) / expected_size, 1))
    return FrozenMatrix(np.frombuffer(raw_bytes, "<f8").reshape(shape))
