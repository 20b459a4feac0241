"""Logistic regression, with each clip left out in turn, and the choice of features by that."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from ml_collections import ConfigDict

from jaxvos import ops
from jaxvos.recipes.default import Tracklet
from jaxvos.recipes.default.prominence import features
from jaxvos.recipes.default.relations import relate
from tools.fit_prominence.examples import Example

_FALSE, _MISSED = 0.25, 0.75  # The least weights of such objects.


class Table(NamedTuple):
    """A row for each labelled tracklet.

    Attributes:
        names: Of the features. The first is the bias.
        values: (rows, features).
        labels: (rows,), 0 or 1.
        weights: (rows,).
        clips: (rows,), the index of each one's example.
        fitted: (examples + 1, rows), whether each fold is fitted on each row. Fold `i` leaves out
            all that shows example `i`'s footage, and the last leaves out nothing.
    """

    names: list[str]
    values: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    clips: np.ndarray
    fitted: np.ndarray


def tabulate(examples: Sequence[Example]) -> Table:
    """Returns the examples' rows. A tracklet weighs by its size beside its clip's largest."""
    columns, labels, weights = [], [], []
    for _, _, tracklets, own in examples:
        relations = relate(tracklets)
        columns.append(features(tracklets, relations))
        sizes = np.array([ops.box_area(t.boxes).sum() for t in tracklets]) ** 0.5
        # Selection covers a subject's parts and duplicates with it, whatever their own weight.
        cover = relations.shares().toarray()
        is_part = np.any((cover > 0.5) & (own[:, None] == 1) & (sizes[:, None] > sizes), axis=0)
        # A glimpse of a subject that another tracklet follows would only be a second id.
        own = np.where((own == 1) & _is_glimpse(tracklets, own == 1), 0, own)
        labels.append(np.where(is_part, np.nan, own))
        # A brief piece of a subject is little loss. A false or a missed object is always a fault.
        stays = np.exp(columns[-1]["time in view"])
        share = np.maximum(sizes / sizes.max(), np.where(own == 0, _FALSE, _MISSED * stays))
        weights.append(share / max(np.sqrt(share.sum() / 4), 1))
    clips = np.repeat(np.arange(len(examples)), [*map(len, labels)])
    known = ~np.isnan(np.hstack(labels))
    values = np.column_stack([np.hstack([c[name] for c in columns]) for name in columns[0]])
    seen = [[out.name not in other.sources for other in examples] for out in examples]
    fitted = np.vstack([seen, np.ones(len(examples), bool)])[:, clips]
    return Table(
        [*columns[0]],
        values[known],
        np.hstack(labels)[known],
        np.hstack(weights)[known],
        clips[known],
        fitted[:, known],
    )


def _is_glimpse(tracklets: Sequence[Tracklet], is_subject: np.ndarray) -> np.ndarray:
    """Returns which tracklets lie on a subject's that has many times as many detections."""

    def lies_on(brief: Tracklet, long: Tracklet) -> bool:
        boxes = brief.boxes[:1], long.box_at(brief.frames[0])[None]
        overlap = max(ops.box_containment(*pair).item() for pair in (boxes, boxes[::-1]))
        return len(long.frames) >= 4 * len(brief.frames) and overlap > 0.5

    subjects = [*itertools.compress(tracklets, is_subject)]
    return np.array([any(lies_on(t, subject) for subject in subjects) for t in tracklets])


def fit(table: Table, used: np.ndarray, plan: ConfigDict) -> tuple[np.ndarray, float]:
    """Returns each fold's coefficients for the `used` features, and the left-out loss."""
    centre, spread = table.values.mean(0), table.values.std(0)
    centre[0], spread[0] = 0, 1
    spread = np.maximum(spread, 0.3)  # So that a rare feature gets no large coefficient cheaply.
    standard = (table.values - centre) / spread * used
    weights = table.fitted * table.weights
    folds = np.array(_descend(standard, table.labels, weights, plan.decay, plan.steps)) / spread
    folds[:, 0] -= folds @ centre
    odds = np.sum(folds[table.clips] * table.values, axis=1)
    losses = optax.sigmoid_binary_cross_entropy(np.float32(odds), table.labels > 0)
    return folds, float(np.average(losses, weights=table.weights))


def choose_features(table: Table, plan: ConfigDict) -> np.ndarray:
    """Returns which features stay, once those that do not help on clips left out are removed."""
    used = np.ones(len(table.names), bool)
    _, loss = fit(table, used, plan)
    while len(others := np.flatnonzero(used)[1:]) > 1:
        trials = [used & (np.arange(len(used)) != i) for i in others]
        losses = [fit(table, trial, plan)[1] for trial in trials]
        if min(losses) > loss * (1 - plan.gain):
            break
        used, loss = trials[int(np.argmin(losses))], min(losses)
    return used & (fit(table, used, plan)[0][-1] != 0)


@functools.partial(jax.jit, static_argnames="steps")
def _descend(
    values: jax.Array, labels: jax.Array, weights: jax.Array, decay: float, steps: int
) -> jax.Array:
    """Returns (folds, features) coefficients, for (folds, rows) weights."""
    optimiser = optax.adam(optax.cosine_decay_schedule(0.2, steps))

    def loss(folds: jax.Array) -> jax.Array:
        errors = optax.sigmoid_binary_cross_entropy(folds @ values.T, labels)
        return jnp.sum(weights * errors) + decay * jnp.square(folds[:, 1:]).sum()

    def step(_: int, carry: tuple[jax.Array, optax.OptState]) -> tuple[jax.Array, optax.OptState]:
        folds, state = carry
        updates, state = optimiser.update(jax.grad(loss)(folds), state)
        folds = optax.apply_updates(folds, updates)
        return folds.at[:, 1:].max(0), state  # No feature may count against its meaning.

    start = jnp.zeros((len(weights), values.shape[1]))
    return jax.lax.fori_loop(0, steps, step, (start, optimiser.init(start)))[0]
