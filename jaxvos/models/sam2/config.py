"""The sizes of SAM 2.1. They differ only in the image encoder."""

from dataclasses import dataclass

WIDTH = 256
"""Channels of the image embedding, of a prompt token and of an object pointer."""

MEMORY_WIDTH = 64
"""Channels of a memory token."""

SIZE_MULTIPLE = 32
"""An image's height and width are multiples of this."""


@dataclass(frozen=True)
class Config:
    """The shape of the Hiera trunk. The defaults are those of the tiny model.

    Attributes:
        width: Channels in the first of the four stages. Each later stage doubles them.
        heads: Attention heads in the first stage. Each later stage doubles them.
        depths: Blocks in each stage.
        windows: The side of an attention window in each stage, in tokens.
        global_blocks: Blocks that attend over the whole image, counted through all stages.
        position_grid: The side of the learned position embedding that is stretched over the image.
    """

    width: int = 96
    heads: int = 1
    depths: tuple[int, ...] = (1, 2, 7, 2)
    windows: tuple[int, ...] = (8, 4, 14, 7)
    global_blocks: tuple[int, ...] = (5, 7, 9)
    position_grid: int = 7
