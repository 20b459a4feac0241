"""Telling a video file that was cut short from one that is whole.

FFmpeg reads a cut file up to the cut and reports an ordinary end. A header's frame count is no
evidence, since whole files get it wrong. The byte lengths that a container declares are.
"""

import os
import struct
from pathlib import Path
from typing import BinaryIO


def is_truncated(path: Path) -> bool:
    """Says whether an MP4, MOV, Matroska, WebM, AVI or GIF file lacks its end."""
    with path.open("rb") as file:
        head = file.read(8)
        length = file.seek(0, os.SEEK_END)
        if head.startswith(b"GIF8"):
            file.seek(max(length - 256, 0))
            return not file.read().rstrip(b"\0\r\n ").endswith(b";")
        if head.startswith(b"RIFF"):
            return _riff_end(file) > length
        if head.startswith(b"\x1a\x45\xdf\xa3"):
            return _matroska_end(file) > length
        return _mp4_end(file, length) > length


def _read_at(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count).ljust(count, b"\0")


def _riff_end(file: BinaryIO) -> int:
    end = 0
    while True:
        kind, size = struct.unpack("<4sI", _read_at(file, end, 8))
        if kind != b"RIFF" or size == 0xFFFFFFFF:  # A stream written live has no size.
            return end
        end += 8 + size


def _matroska_end(file: BinaryIO) -> int:
    end = 0
    for _ in ("EBML header", "Segment"):
        field = _read_at(file, end + 4, 9)
        width = 9 - field[0].bit_length()
        unknown = (1 << 7 * width) - 1
        size = int.from_bytes(field[:width]) & unknown
        end += 4 + width + (0 if size == unknown else size)
    return end


def _mp4_end(file: BinaryIO, length: int) -> int:
    end = 0
    while end < length:
        size, kind, large_size = struct.unpack(">I4sQ", _read_at(file, end, 16))
        size = large_size if size == 1 else size
        # Cameras append data of their own, which need not be a box.
        is_foreign = end + size > length and kind not in (b"mdat", b"moof", b"moov")
        if size < 8 or is_foreign or not kind.isalnum():
            break
        end += size
    return end
