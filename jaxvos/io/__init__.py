"""Videos, masks, overlays and tags on disk. Nothing here imports JAX."""

from jaxvos.io.discovery import find_videos
from jaxvos.io.video import Size, Video
from jaxvos.io.video_array import ArrayVideo
from jaxvos.io.video_file import FileVideo
from jaxvos.io.video_folder import FolderVideo

__all__ = ["ArrayVideo", "FileVideo", "FolderVideo", "Size", "Video", "find_videos"]
