"""SAM 2.1 (Ravi et al., 2024, arXiv:2408.00714): masks from prompts, tracked through a video.

Heights and widths are multiples of 32, and need not be equal. To follow boxes through a clip::

    model = sam2.load("tiny")
    features = model.encode(frames[:1])
    prediction = model.prompt(features, boxes)
    bank = sam2.empty_bank(len(boxes), features.image_size)
    bank = sam2.anchor(bank, model.remember(features, prediction, prompted=True))
    for frame in frames[1:]:
        features = model.encode(frame[None])
        prediction = model.track(features, bank)
        bank = sam2.push(bank, model.remember(features, prediction))
"""

from jaxvos.models.sam2.bank import Bank, Memory, Slots, anchor, empty_bank, push
from jaxvos.models.sam2.config import SIZE_MULTIPLE, Config
from jaxvos.models.sam2.decoder import Candidates, Prediction
from jaxvos.models.sam2.hiera import Features
from jaxvos.models.sam2.network import Sam2
from jaxvos.models.sam2.prompts import Points
from jaxvos.models.sam2.weights import PUBLISHED, from_checkpoint, load

__all__ = [
    "PUBLISHED",
    "SIZE_MULTIPLE",
    "Bank",
    "Candidates",
    "Config",
    "Features",
    "Memory",
    "Points",
    "Prediction",
    "Sam2",
    "Slots",
    "anchor",
    "empty_bank",
    "from_checkpoint",
    "load",
    "push",
]
