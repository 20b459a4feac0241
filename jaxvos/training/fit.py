"""Training from start to end: labelled videos in, a folder with an FCN-8s out."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxvos.errors import UsageError
from jaxvos.io import find_videos
from jaxvos.io.atomic import guarded_paths
from jaxvos.models import fcn, hub, vgg
from jaxvos.models.compiled import dtype_of
from jaxvos.runner.progress import progress_bar
from jaxvos.training import devices, examples, learner, workspace
from jaxvos.training.cache import Cache
from jaxvos.training.config import check, get_config
from jaxvos.training.labels import find_labels
from jaxvos.training.loop import optimize
from jaxvos.training.split import hold_out

_log = logging.getLogger(__name__)


class Report(NamedTuple):
    """What a run came to.

    Attributes:
        trained_on: How many examples of each video were learnt from, by name.
        held_out: How many were scored instead.
        iou: For each class that the held-out labels have, over all their pixels.
        devices: How many shared each batch.
    """

    trained_on: dict[str, int]
    held_out: dict[str, int]
    iou: dict[str, float]
    devices: int


def train(
    inputs: Iterable[str | os.PathLike[str]],
    *,
    labels: str | os.PathLike[str],
    out: str | os.PathLike[str],
    classes: Sequence[str] = (),
    init: str | os.PathLike[str] | None = None,
    config: ConfigDict | None = None,
    progress: bool = True,
) -> Report:
    """Returns the report of fitting an FCN-8s for `fcn.load(out)`. A killed call resumes.

    Args:
        inputs: Video files, folders of frames, or trees of either.
        labels: A `segment` run's output, or a folder of label images `<video>/<frame>.png`.
        out: A new or empty folder, or that of the same call.
        classes: For label images, the names of the ids 1, 2, ... For a run, the classes to learn;
            none means all.
        init: FCN weights whose encoder to start from, instead of the ImageNet VGG-16.
        config: The settings; the default is `get_config()`.
        progress: Whether to show progress on standard error.

    Raises:
        JaxvosError: The call is wrong, or a video, a mask or the weights cannot be read.
    """
    config, out = config or get_config(), Path(out)
    check(config)
    workspace.read_record(out)
    names, videos = find_labels(find_videos(inputs, exclude=labels), Path(labels), classes)
    chosen = examples.choose(videos, config.examples)

    def read(stage: str) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        pairs = examples.read(videos, chosen, config.side)
        return progress_bar(stage, len(chosen), "example", progress, iterable=pairs)

    def count(indices: Sequence[int]) -> dict[str, int]:
        counts = np.bincount([chosen[index].video for index in indices], minlength=len(videos))
        return {v.video.name: n for v, n in zip(videos, counts.tolist(), strict=True) if n}

    survey = examples.survey(read("check"), len(names))
    is_held = hold_out(chosen, survey.pixels, config.held_out, config.seed)
    learnt, held = np.flatnonzero(~is_held).tolist(), np.flatnonzero(is_held).tolist()
    _check_classes(names, survey.pixels[learnt].sum(0))
    is_frozen = config.encoder_learning_rate == 0
    encoder, origin = _load_encoder(init, config.precision if is_frozen else "float32")
    given = {"config": config.to_dict(), "classes": list(names), "data": survey.sha256}
    given |= {"init": origin}
    with workspace.claim(out, given) as finished:
        if finished and (out / fcn.FILE_NAME).exists():
            return Report(**finished)
        cache = Cache(out / "cache")
        cache.fill(read("encode"), encoder if is_frozen else None)
        state = optimize(
            config,
            cache,
            survey,
            learnt,
            None if is_frozen else encoder,
            checkpoints=out / "checkpoints",
            progress=progress,
        )
        iou = _score(state, cache, survey, held, names)
        report = Report(count(learnt), count(held), iou, jax.local_device_count())
        kept = state.parameters.encoder
        if is_frozen and init is not None:
            # Read again, since the copy at hand may have been rounded to bfloat16.
            kept = fcn.load(init).network.encoder
        decoder = learner.decoder_of(state.parameters, state.moments)
        with guarded_paths([out / fcn.FILE_NAME]) as (temporary,):
            fcn.save(temporary, kept, decoder, names, config.side)
        cache.clear(len(chosen))
        workspace.write_record(out, given, report._asdict())
    return report


def _check_classes(names: Sequence[str], pixels: np.ndarray) -> None:
    if not pixels[1:].any():
        raise UsageError("the frames to learn from have no labelled object")
    if unseen := [name for name, count in zip(names, pixels, strict=True) if not count]:
        _log.warning("the frames to learn from have no %s", ", ".join(unseen))


def _load_encoder(init: str | os.PathLike[str] | None, precision: str) -> tuple[fcn.Encoder, str]:
    """Returns the encoder, and the SHA-256 of its file."""
    if init is None:
        return fcn.imagenet_encoder(dtype=dtype_of(precision)), vgg.PUBLISHED.sha256
    encoder = fcn.load(init, dtype=dtype_of(precision)).network.encoder
    return encoder, hub.sha256(fcn.weights_file(init))


def _score(
    state: learner.State,
    cache: Cache,
    survey: examples.Survey,
    indices: Sequence[int],
    names: Sequence[str],
) -> dict[str, float]:
    counts = np.zeros((3, len(names)), np.int64)
    for group in devices.one_each((survey.shapes[index], index) for index in indices):
        counts += jax.device_get(learner.overlap(state, cache.batch(group)))
    columns = zip(names, *counts.tolist(), strict=True)
    return {name: both / either for name, both, either, true in columns if true}
