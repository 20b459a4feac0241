"""Videos, masks, overlays and tags on disk. Nothing here imports JAX."""

from jaxvos.io.atomic import atomic_path, write_json
from jaxvos.io.discovery import Found, find_videos, search
from jaxvos.io.masks import palette_color, read_mask, write_mask
from jaxvos.io.overlay import OverlayWriter
from jaxvos.io.tags import Tags, read_tags
from jaxvos.io.video import Size, Video
from jaxvos.io.video_array import ArrayVideo
from jaxvos.io.video_file import FileVideo
from jaxvos.io.video_folder import FolderVideo

__all__ = [
    "ArrayVideo",
    "FileVideo",
    "FolderVideo",
    "Found",
    "OverlayWriter",
    "Size",
    "Tags",
    "Video",
    "atomic_path",
    "find_videos",
    "palette_color",
    "read_mask",
    "read_tags",
    "search",
    "write_json",
    "write_mask",
]
