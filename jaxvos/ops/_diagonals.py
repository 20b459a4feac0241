"""Stores a grid's pixels by diagonals, so that all of a diagonal's can act at once."""

import itertools
from collections.abc import Sequence

import jax
import jax.numpy as jnp

from jaxvos.ops._compaction import WORD
from jaxvos.ops._networks import ROUND_LENGTH
from jaxvos.ops._preflow import UNREACHED

COLOURS = 16
"""Pixel (y, x) has the colour (x + y) mod this, so its neighbours have the next and the last."""

# The bits that each colour has in a word of the search.
_LANES = WORD // COLOURS


class Diagonals:
    """A flat array that holds each colour's pixels in turn, in reading order, within a margin.

    Rows are padded to 1 more than a multiple of `COLOURS`. A pixel's colour is then its index in
    reading order modulo `COLOURS`, and the neighbours of a colour in one direction are a slice.
    Where a slice overruns, it meets only edges of weight 0. An edge is stored at its left or upper
    end.

    Attributes:
        strides: In padded reading order, to the pixel on the right and to the one below.
        length: The entries of each colour.
    """

    def __init__(self, height: int, width: int) -> None:
        self._height, self._width, self._pitch = height, width, width + (1 - width) % COLOURS
        self.strides = 1, self._pitch
        self._margin = self._pitch // COLOURS + 1
        length = max(-(-height * self._pitch // COLOURS) + 1, _LANES * self._margin)
        self.length = length + -length % ROUND_LENGTH

    def arrange(self, values: jax.Array) -> jax.Array:
        """Takes ``[H · W]`` values in reading order, and pads with zeros."""
        rows = values.reshape(self._height, self._width)
        padded = jnp.pad(rows, ((0, 0), (0, self._pitch - self._width))).ravel()
        padded = jnp.pad(padded, (0, COLOURS * self.length - len(padded)))
        return jnp.pad(padded.reshape(-1, COLOURS).T.ravel(), self._margin)

    def restore(self, arranged: jax.Array) -> jax.Array:
        """Undoes `arrange`."""
        padded = self._inner(arranged).reshape(COLOURS, -1).T.ravel()[: self._height * self._pitch]
        return padded.reshape(self._height, self._pitch)[:, : self._width].ravel()

    def start(self, first: int) -> int:
        """Where the slice of pixels `first`, `first` + `COLOURS` and so on begins."""
        return self._margin + first % COLOURS * self.length + first // COLOURS

    def distances(
        self, onward: Sequence[jax.Array], back: Sequence[jax.Array], goal: jax.Array
    ) -> jax.Array:
        """Steps from each pixel to the nearest goal, by breadth-first search on 32 pixels a word.

        Args:
            onward: Which edges can be crossed rightwards, and which downwards.
            back: Which can be crossed leftwards, and which upwards.
            goal: The pixels to reach.
        """
        words, margin = self.length // _LANES, self._margin
        bits = jnp.arange(WORD, dtype=jnp.uint32)[:, None]
        digits = (self._height * self._width).bit_length()

        def pack(flags: jax.Array) -> jax.Array:
            """Bit b of word i is entry b · words + i."""
            rows = self._inner(flags).reshape(WORD, words)
            return (rows.astype(jnp.uint32) << bits).sum(0, dtype=jnp.uint32)

        def neighbours(packed: jax.Array) -> list[jax.Array]:
            """The bit of the pixel to the right of each, below, to the left and above."""
            framed = jnp.concatenate([packed[-margin:] << 1, packed, packed[:margin] >> 1])

            def moved(offset: int) -> jax.Array:
                return framed[margin + offset : margin + offset + words]

            offsets, wrap = [stride // COLOURS for stride in self.strides], WORD - _LANES
            ahead = [moved(i) >> _LANES | moved(i + 1) << wrap for i in offsets]
            return ahead + [moved(-i) << _LANES | moved(-i - 1) >> wrap for i in offsets]

        exits = [*map(pack, onward), *(neighbours(pack(x))[i] for i, x in enumerate(back, 2))]

        def advance(state: tuple) -> tuple:
            reached, code, step, _ = state
            # Distances count up in a Gray code, so that each step flips a single digit.
            digit = jax.lax.population_count(step ^ (step - 1)) - 1
            flipped = jax.lax.dynamic_index_in_dim(code, digit) ^ ~reached
            code = jax.lax.dynamic_update_index_in_dim(code, flipped, digit, 0)
            grown = reached
            for exit_, beyond in zip(exits, neighbours(reached), strict=True):
                grown |= exit_ & beyond
            return grown, code, step + 1, (grown != reached).any()

        start = pack(goal), jnp.zeros((digits, words), jnp.uint32), jnp.int32(1), jnp.bool_(True)
        # Each step but the last reaches a new pixel, so there are at most N + 1.
        reached, code, *_ = jax.lax.while_loop(lambda state: state[-1], advance, start)
        binary = list(itertools.accumulate(jnp.unstack(code)[::-1], jnp.bitwise_xor))

        def unpack(bit: jax.Array) -> jax.Array:
            distance = jnp.zeros_like(reached)
            for digit in binary:
                distance = distance << 1 | digit >> bit & 1
            return jnp.where(reached >> bit & 1, jnp.int32(distance), UNREACHED)

        return jnp.pad(jax.lax.map(unpack, bits[:, 0]).ravel(), margin, constant_values=UNREACHED)

    def _inner(self, arranged: jax.Array) -> jax.Array:
        return arranged[self._margin : -self._margin]
