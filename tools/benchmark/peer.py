"""The peer: what people assemble today, in PyTorch through transformers.

DETR's boxes prompt SAM 2.1-tiny's video predictor, which then runs on every frame. The peer cannot
tell which objects matter, so it is told which ones jaxvos chose, and where each is first seen.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
import transformers

from jaxvos import ops
from jaxvos.models import detr, sam2

PRECISIONS = {"bfloat16": torch.bfloat16, "float32": torch.float32}


def native_precisions() -> list[str]:
    """Those worth a trial. Emulated bfloat16 is several times slower than float32."""
    native = torch.cuda.is_available() or torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return list(PRECISIONS) if native else ["float32"]


class Target(NamedTuple):
    """An object to track: a frame that shows it, and its box there in pixels."""

    frame: int
    box: Sequence[float]


class Peer:
    """The two networks, with the tracker's input `side` pixels square."""

    def __init__(self, precision: str, side: int = 1024) -> None:
        self._dtype = PRECISIONS[precision]
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        repo = sam2.PUBLISHED["tiny"].repo
        config = transformers.Sam2VideoConfig.from_pretrained(repo)
        config.image_size = config.prompt_encoder_config.image_size = side
        config.vision_config.backbone_feature_sizes = [[side // s] * 2 for s in (4, 8, 16)]
        config.memory_attention_rope_feat_sizes = [side // 16] * 2
        self._tracker = transformers.Sam2VideoModel.from_pretrained(repo, config=config)
        self._tracker.to(self._device, self._dtype)
        self._videos = transformers.Sam2VideoProcessor.from_pretrained(repo)
        self._videos.target_size = side
        self._videos.video_processor.size = {"height": side, "width": side}
        self._detector = transformers.DetrForObjectDetection.from_pretrained(detr.PUBLISHED.repo)
        self._detector.to(self._device, self._dtype)
        self._images = transformers.DetrImageProcessor.from_pretrained(detr.PUBLISHED.repo)

    @torch.inference_mode()
    def segment(self, frames: np.ndarray, targets: Sequence[Target]) -> Iterator[np.ndarray]:
        """Yields the map of ids of each of the uint8 RGB frames."""
        shape = frames.shape[1:3]
        session = self._videos.init_video_session(
            video=frames, inference_device=self._device, dtype=self._dtype
        )
        starts = sorted({target.frame for target in targets})
        for start in starts:
            ids = [i for i, target in enumerate(targets, 1) if target.frame == start]
            boxes = self._detect(frames[start], np.array([targets[i - 1].box for i in ids]))
            self._videos.add_inputs_to_inference_session(
                session, start, ids, input_boxes=[boxes.tolist()]
            )
            self._tracker(session, frame_idx=start)
        yield from np.zeros((starts[0] if starts else len(frames), *shape), np.uint8)
        if not starts:
            return
        for output in self._tracker.propagate_in_video_iterator(session, start_frame_idx=starts[0]):
            (logits,) = self._videos.post_process_masks(
                [output.pred_masks.float()], [shape], binarize=False
            )
            best, index = logits[:, 0].cpu().max(0)
            yield np.where(best > 0, np.array(session.obj_ids, np.uint8)[index], 0)

    def _detect(self, frame: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """The detections that show the wanted boxes; a box that DETR misses stands for itself."""
        inputs = self._images(images=frame, do_resize=False, return_tensors="pt")
        output = self._detector(inputs["pixel_values"].to(self._device, self._dtype))
        (found,) = self._images.post_process_object_detection(output, 0.5, [frame.shape[:2]])
        boxes = np.concatenate([found["boxes"].float().cpu().numpy(), wanted])
        overlap = ops.box_iou(wanted, boxes)
        overlap[:, -len(wanted) :] *= 0.7
        return boxes[overlap.argmax(1)]
