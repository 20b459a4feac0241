"""What happens to bytes on full disks, failing cards and broken transfers."""

import random


def damaged(data: bytes, rng: random.Random) -> bytes:
    """Returns other bytes than `data`, which must not be empty."""
    result = data
    while result == data:
        result = rng.choice([_flipped] * 5 + [_cut_off] * 2 + [_cut_out, _overwritten])(data, rng)
    return result


def _flipped(data: bytes, rng: random.Random) -> bytes:
    result = bytearray(data)
    for _ in range(rng.choice([1, 1, 1, 2, 4, 16])):
        result[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    return bytes(result)


def _cut_off(data: bytes, rng: random.Random) -> bytes:
    """Favours the two ends: a file that is all but empty, and one that is all but whole."""
    return data[: int(len(data) * rng.betavariate(0.5, 0.5))]


def _cut_out(data: bytes, rng: random.Random) -> bytes:
    start, stop = _span(data, rng)
    return data[:start] + data[stop:]


def _overwritten(data: bytes, rng: random.Random) -> bytes:
    start, stop = _span(data, rng)
    size = stop - start
    filling = rng.choice([bytes(size), b"\xff" * size, rng.randbytes(size)])
    return data[:start] + filling + data[stop:]


def _span(data: bytes, rng: random.Random) -> tuple[int, int]:
    start = rng.randrange(len(data))
    return start, min(start + round(512 ** rng.random()), len(data))
