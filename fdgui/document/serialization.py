"""Read and write documents as TOML.

Format 1 has every matrix in place, as decimal text. Format 2 may refer to a large matrix by a key,
and have it once in a last section, `[matrices]`. The formats also differ in the meaning of a scene
that sets `standardize`: see `migrations`. Format 2 is written, and both are read.
"""

import io
import re
import secrets
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from copy import replace
from pathlib import Path
from typing import Any, BinaryIO

from engine.core.arguments import check_file_path
from engine.core.config import TextSerializable
from engine.core.decoding import parse_config, to_builtins
from engine.core.errors import Refusal
from engine.sources.frozen_matrix import FrozenMatrix
from fdgui.storage.atomic_write import write_atomically
from fdgui.storage.embedded_scene import EMBEDDING_SUFFIXES, extract_scene_text
from fdgui.storage.file_errors import describe_os_error

from .matrix_blocks import Matrices, encode_matrix_block, format_matrix_key, read_matrix_blocks
from .migrations import is_format_dependent, migrate_format_1
from .panel_rules import repair_grid
from .schema import FORMAT_VERSION, Document

MAX_DOCUMENT_BYTES = 200_000_000  # excluding `[matrices]`, which is larger than what it decodes to
MAX_FIGURE_BYTES = 500_000_000  # twice the size of a figure that embeds the largest table
MAX_TEXT_VALUES = 4_000_000  # as decimal text: at up to 25 bytes each, half its size limit
_MIN_BLOCK_VALUES = 1000  # a smaller matrix stays readable in format 2
_MATRICES_HEADER = b"[matrices]"
_FORMAT_2_PATTERN = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|#[^\n]*+)*+format *= *2\b")
_SNIFF_BYTES = 2**16
_ROWS_START_PATTERN = re.compile("\nrows = '''")
_MAX_PARSED_ROWS_LENGTH = 2**20  # characters; no other field may be nearly as long


def loads(text: str) -> Document:
    if _FORMAT_2_PATTERN.match(text[:_SNIFF_BYTES].encode(errors="replace")):
        return _read_document(io.BytesIO(text.encode()), {})
    return _parse_document(text, {})


def dumps(document: Document) -> str:
    return b"".join(_encode_document(document)).decode()


def save(document: Document, path: str | Path) -> None:
    """Write `document` to `path` with every field, so that results survive changes of defaults."""
    write_atomically(path, _encode_document(document))


def load(path: str | Path) -> Document:
    """Read a document, or the scene in an exported figure. Errors name the file and field."""
    check_file_path(path)
    return load_with_matrices(Path(path), ())


def load_with_matrices(path: Path, matrix_paths: Iterable[Path]) -> Document:
    """Like `load`, but entries of `[matrices]` may also be in the files `matrix_paths`."""
    try:
        if path.suffix.lower() in EMBEDDING_SUFFIXES:
            if path.stat().st_size > MAX_FIGURE_BYTES:
                raise Refusal(f"A figure may have up to {MAX_FIGURE_BYTES // 10**6} MB.")
            return loads(extract_scene_text(path.read_bytes(), MAX_FIGURE_BYTES))
        matrices: Matrices = {}
        for matrix_path in matrix_paths:
            with matrix_path.open("rb") as file:
                matrices |= read_matrix_blocks(file)
        with path.open("rb") as file:
            if path.suffix.lower() in (".pdf", ".gif"):
                raise Refusal("This figure carries no scene. An exported PNG or SVG does.")
            if path.suffix.lower() in (".csv", ".xlsx"):
                raise Refusal("This is not a document (.toml). To learn from a table, use --data.")
            return _read_document(file, matrices)
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {describe_os_error(error, path)}.") from None
    except Refusal as refusal:
        raise Refusal(f"{path.name}: {refusal}") from None


def encode_scenes(document: Document) -> tuple[bytes, Matrices]:
    """Return the TOML of `document` without `[matrices]`, and the matrices that it refers to."""
    import tomli_w

    # Write rows as literal strings: tomllib reads them much faster, but tomli-w cannot emit them.
    token = secrets.token_hex(8)
    all_matrices: list[FrozenMatrix] = []
    block_matrices: Matrices = {}

    def create_placeholder(value: TextSerializable) -> str:
        if not isinstance(value, FrozenMatrix):
            return value.to_text()
        all_matrices.append(value)
        return f"{token}{len(all_matrices) - 1}"

    def expand_placeholder(match: re.Match[str]) -> str:
        matrix = all_matrices[int(match[1])]
        if uses_blocks and matrix.array.size >= _MIN_BLOCK_VALUES:
            block_matrices[key := format_matrix_key(matrix)] = matrix
            return f'{{ matrix = "{key}" }}'
        return f"'''\n{matrix.to_text()}'''" if matrix else '""'

    fields = to_builtins(document, create_placeholder)
    uses_blocks = sum(matrix.array.size for matrix in all_matrices) > MAX_TEXT_VALUES
    contents = re.sub(rf'"{token}(\d+)"', expand_placeholder, tomli_w.dumps(fields)).encode()
    _check_text_size(len(contents))
    return contents, block_matrices


def _encode_document(document: Document) -> Iterator[bytes]:
    contents, matrices = encode_scenes(document)
    yield contents
    if matrices:
        yield b"\n" + _MATRICES_HEADER + b"\n"
    for matrix in matrices.values():
        yield from encode_matrix_block(matrix)


def _read_document(file: BinaryIO, matrices: Matrices) -> Document:
    contents = file.read(_SNIFF_BYTES)
    if _FORMAT_2_PATTERN.match(contents):
        file.seek(0)
        contents = _read_until_matrices(file)
        matrices = matrices | read_matrix_blocks(file)
    else:
        contents += file.read(MAX_DOCUMENT_BYTES)
        _check_text_size(len(contents))
    try:
        text = contents.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line_number = contents.count(b"\n", 0, error.start) + 1
        raise Refusal(
            f"Line {line_number} is not UTF-8 text, which TOML requires. Save the file as UTF-8."
        ) from None
    return _parse_document(text, matrices)


def _read_until_matrices(file: BinaryIO) -> bytes:
    contents = bytearray()
    while (line := file.readline(MAX_DOCUMENT_BYTES)) and line.strip() != _MATRICES_HEADER:
        contents += line
        _check_text_size(len(contents))
    return bytes(contents)


def _check_text_size(byte_count: int) -> None:
    if byte_count > MAX_DOCUMENT_BYTES:
        raise Refusal(
            f"A document may have up to {MAX_DOCUMENT_BYTES // 10**6} MB, besides its large tables."
        )


def _parse_document(text: str, matrices: Matrices) -> Document:
    try:
        raw_fields, row_texts = _parse_toml(text)
        version = raw_fields.get("format", 1)
        if version == FORMAT_VERSION:
            raw_fields = _resolve_matrices(raw_fields, matrices | row_texts)
        elif row_texts:
            raw_fields = _resolve_matrices(raw_fields, row_texts)
    except Refusal:
        raise
    except (ValueError, RecursionError) as error:
        raise Refusal(f"This is not valid TOML: {error}.") from None
    if isinstance(version, int) and not 1 <= version <= FORMAT_VERSION:
        raise Refusal(
            f"This document has format {version!r}, and this fdgui reads formats 1 "
            f"and {FORMAT_VERSION}. A newer fdgui may open it."
        )
    try:
        document = parse_config(raw_fields, Document)
    except Refusal as refusal:  # report 1-based scene numbers, as on the tabs
        scene_path_pattern = r"^scenes\.(\d+)(\.?)"
        message = re.sub(
            scene_path_pattern,
            lambda match: f"Scene {int(match[1]) + 1}{match[2] and ', '}",
            str(refusal),
        )
        raise Refusal(message) from None
    if "scenes" not in raw_fields:
        raise Refusal("There is no scene in it. A scene begins with the line [[scenes]].")
    scenes = tuple(map(repair_grid, document.scenes))
    document = replace(document, format=FORMAT_VERSION, scenes=scenes)
    needs_migration = version == 1 and is_format_dependent(document)
    return migrate_format_1(document) if needs_migration else document


def _parse_toml(text: str) -> tuple[dict[str, Any], dict[str, str]]:
    """Parse `text` with a `{"matrix": key}` for each long `rows`, and return their texts by key.

    tomllib checks a string in one call, which for a large table blocks the window for a second.
    """
    row_texts: dict[str, str] = {}
    parts, position = list[str](), 0
    for match in _ROWS_START_PATTERN.finditer(text):
        end = text.find("'''", match.end())
        if match.start() >= position and end - match.end() > _MAX_PARSED_ROWS_LENGTH:
            row_texts[key := secrets.token_hex(8)] = text[match.end() : end]
            parts += text[position : match.start()], f'\nrows = {{ matrix = "{key}" }}'
            position = end + len("'''")
    if row_texts:
        with suppress(ValueError):  # parsing all of `text` gives the error's true line number
            return tomllib.loads("".join(parts) + text[position:]), row_texts
    return tomllib.loads(text), {}


def _resolve_matrices(value: Any, matrices: Mapping[str, FrozenMatrix | str]) -> Any:
    """Return `value` with each `{"matrix": key}` in it replaced by `matrices[key]`."""
    if isinstance(value, list):
        return [_resolve_matrices(item, matrices) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() != {"matrix"}:
        return {name: _resolve_matrices(item, matrices) for name, item in value.items()}
    if (key := str(value["matrix"])) not in matrices:
        raise Refusal(f"The table “{key[:60]}” is missing from [matrices].")
    return matrices[key]
