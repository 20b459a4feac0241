"""The memory bank: what the tracker knows of each object, in arrays of a fixed shape.

Slot 0 holds the anchor, the memory of a prompted frame. The other slots hold tracked frames,
newest first. Time is counted in writes: each `anchor` or `push` is one step, in whichever
direction the video is being read.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxvos.models.sam2.config import MEMORY_WIDTH, WIDTH


class Memory(NamedTuple):
    """What one frame says of each object.

    Attributes:
        spatial: (objects, H / 16, W / 16, 64).
        pointer: (objects, 256).
    """

    spatial: Array
    pointer: Array


class Slots(NamedTuple):
    """Memories of one kind.

    Attributes:
        values: (objects, slots, ...).
        ages: (objects, slots), steps from the memory to the next frame; the newest has 1.
        valid: (objects, slots), False where a slot is to be ignored.
    """

    values: Array
    ages: Array
    valid: Array


class Bank(NamedTuple):
    """The slots for each field of `Memory`. Pointers are cheap, so there can be more of them."""

    spatial: Slots
    pointers: Slots


def empty_bank(
    objects: int, image_size: tuple[int, int], *, slots: int = 7, pointers: int = 16
) -> Bank:
    """Returns a bank with no valid slot. The default sizes are those of the published SAM 2.

    Args:
        objects: How many are tracked together.
        image_size: (H, W) of the network's input.
        slots: Spatial memories, the anchor's included. Tracking time grows with them.
        pointers: Object pointers, the anchor's included.
    """
    if slots < 1 or pointers < 1:
        raise ValueError(f"slots and pointers must be at least 1, not {slots} and {pointers}")

    def empty(count: int, *shape: int) -> Slots:
        return Slots(
            jnp.zeros((objects, count, *shape), jnp.float32),
            jnp.zeros((objects, count), jnp.int32),
            jnp.zeros((objects, count), bool),
        )

    height, width = image_size
    return Bank(empty(slots, height // 16, width // 16, MEMORY_WIDTH), empty(pointers, WIDTH))


def anchor(bank: Bank, memory: Memory, *, where: Array | bool = True) -> Bank:
    """Returns the bank with a new anchor and the same recent memories.

    Args:
        bank: To update.
        memory: Of a prompted frame.
        where: Broadcasts to (objects,). An object with False keeps its bank as it is.
    """
    return _write(bank, memory, where, slot=0)


def push(bank: Bank, memory: Memory, *, where: Array | bool = True) -> Bank:
    """Returns the bank with a tracked frame's memory in place of the oldest; see `anchor`."""
    return _write(bank, memory, where, slot=1)


def _write(bank: Bank, memory: Memory, where: Array | bool, slot: int) -> Bank:
    def insert(old: Array, new: Array) -> Array:
        return jnp.concatenate([old[:, :slot], new[:, None], old[:, 1:]], 1)[:, : old.shape[1]]

    def write(slots: Slots, value: Array) -> Slots:
        ones = jnp.ones(len(value), jnp.int32)
        aged = slots._replace(ages=slots.ages + 1)
        return jax.tree.map(insert, aged, Slots(value, ones, ones > 0))

    def select(new: Array, old: Array) -> Array:
        return jnp.where(jnp.reshape(where, (-1,) + (1,) * (old.ndim - 1)), new, old)

    return jax.tree.map(select, Bank(*map(write, bank, memory)), bank)
