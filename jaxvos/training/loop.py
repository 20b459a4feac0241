"""The steps of training, and their checkpoints."""

import math
from collections.abc import Sequence
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp
from ml_collections import ConfigDict

from jaxvos.errors import UsageError
from jaxvos.models.fcn import Encoder
from jaxvos.runner.progress import progress_bar
from jaxvos.training import devices, learner
from jaxvos.training.cache import Cache
from jaxvos.training.examples import Survey
from jaxvos.training.workspace import FORMAT

_MOMENT_EXAMPLES = 16


def draw(
    indices: Sequence[int], shapes: Sequence[tuple[int, int]], config: ConfigDict, step: int
) -> list[int]:
    """Returns a step's batch, of one shape. It depends on no earlier step, so resuming is exact."""
    rng = np.random.default_rng([config.seed, step])
    shape = shapes[rng.choice(indices)]
    alike = [index for index in indices if shapes[index] == shape]
    return np.resize(rng.permutation(alike), config.batch).tolist()


def optimize(
    config: ConfigDict,
    cache: Cache,
    survey: Survey,
    indices: Sequence[int],
    encoder: Encoder | None,
    *,
    checkpoints: Path,
    progress: bool,
) -> learner.State:
    """Returns the trained state. It goes on from the last checkpoint, if there is one.

    Args:
        config: The settings.
        cache: Holds every example.
        survey: Of every example.
        indices: Of the examples to learn from.
        encoder: To be trained too, and consumed; None if the cache holds features.
        checkpoints: The folder for them.
        progress: Whether to show progress on standard error.
    """
    pixels = survey.pixels[list(indices)].sum(0)
    weights = (np.maximum(pixels, 1) / pixels.sum()) ** -config.balance
    take_step = learner.make_step(config, jnp.asarray(weights, jnp.float32))
    state = _start(config, cache, indices, len(pixels), devices.replicate(encoder))
    options = ocp.CheckpointManagerOptions(max_to_keep=1, cleanup_tmp_directories=True)
    with ocp.CheckpointManager(
        checkpoints.absolute(), options=options, metadata={"format": FORMAT}
    ) as manager:
        done = manager.latest_step() or 0
        if done:
            state = _restore(manager, done, state)
        steps = range(done + 1, config.steps + 1)
        with progress_bar("train", config.steps, "step", progress, initial=done) as bar:
            for step in steps:
                batch = cache.batch(draw(indices, survey.shapes, config, step))
                state, loss = take_step(state, batch)
                if not math.isfinite(loss):
                    raise UsageError(f"the loss is {loss} at step {step}: lower the learning rates")
                bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
                bar.update()
                if step % config.checkpoint_every == 0 or step == config.steps:
                    manager.save(step, args=ocp.args.StandardSave(jax.tree.leaves(state)))
                    manager.wait_until_finished()  # The next step reuses the state's memory.
    return state


def _start(
    config: ConfigDict, cache: Cache, indices: Sequence[int], classes: int, encoder: Encoder | None
) -> learner.State:
    sample = indices[:: math.ceil(len(indices) / _MOMENT_EXAMPLES)]
    each = [jax.device_get(learner.raw_moments(encoder, cache.batch([i]))) for i in sample]
    raw = [np.mean(maps, 0) for maps in zip(*each, strict=True)]
    state = jax.jit(lambda encoder, raw: learner.start(config, classes, encoder, raw))(encoder, raw)
    return devices.replicate(state)


def _restore(manager: ocp.CheckpointManager, step: int, like: learner.State) -> learner.State:
    leaves, structure = jax.tree.flatten(like)
    try:
        if (found := manager.metadata().custom_metadata["format"]) != FORMAT:
            raise ValueError(f"its format is {found}, and this jaxvos reads {FORMAT}")
        restored = manager.restore(step, args=ocp.args.StandardRestore(leaves))
        return jax.tree.unflatten(structure, restored)
    except Exception as error:  # Orbax passes on its storage layers' errors as they are.
        cause = str(error).partition("\n")[0][:200]
        raise UsageError(
            f"{manager.directory}: cannot resume ({cause}); remove it to start again"
        ) from error
