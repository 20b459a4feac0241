"""Greedy facility location on a sparse matrix, through small dense blocks of it."""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from jaxvos import ops
from jaxvos.vision.batching import bucket, pad

_BLOCK = 64  # Candidates that the kernel sees at once.
_ROUNDING = 1e-5


class Picks(NamedTuple):
    """Greedy's result.

    Attributes:
        order: The picks.
        gains: (candidates,), what each pick added, and what each other candidate would now add.
    """

    order: list[int]
    gains: np.ndarray


def maximise(cover: scipy.sparse.csr_array, unary: np.ndarray) -> Picks:
    """Returns the picks of `ops.greedy_select` on `cover`, which is never made dense as a whole.

    Gains only fall, so an old gain bounds the present one. The kernel runs on the candidates with
    the highest bounds, and its picks stand for as long as they beat every bound outside the block.

    Args:
        cover: (candidates, clients), not negative.
        unary: (candidates,), less the opening costs.
    """
    served, gains = np.zeros(cover.shape[1], np.float32), np.zeros(len(unary))
    bounds, order = cover.sum(1) + unary, []
    while len(hopeful := np.flatnonzero(bounds >= 0)):
        members, rival = hopeful, 0.0
        if len(hopeful) > _BLOCK:
            ranked = hopeful[np.argpartition(-bounds[hopeful], _BLOCK)]
            members, rival = np.sort(ranked[:_BLOCK]), bounds[ranked[_BLOCK]]
        rows = cover[members].tocoo()
        clients, columns = np.unique(rows.col, return_inverse=True)
        block = np.zeros((_BLOCK, bucket(len(clients), 1024)), np.float32)
        block[rows.row, columns] = np.maximum(rows.data - served[rows.col], 0)
        picks = ops.greedy_select(
            block,
            unary=pad(unary[members].astype(np.float32), _BLOCK),
            candidate_valid=np.arange(_BLOCK) < len(members),
        )
        found, added = (np.asarray(a)[: int(picks.count)] for a in (picks.order, picks.gains))
        taken = found[added >= rival - _ROUNDING]

        more = block[taken].max(0, initial=0)
        served[clients] += more[: len(clients)]
        bounds[members] = np.maximum(block[: len(members)] - more, 0).sum(1) + unary[members]
        if not len(taken):  # Rounding must not bring the same block back.
            bounds[members] = np.minimum(bounds[members], rival - _ROUNDING)
        bounds[members[taken]], gains[members[taken]] = -np.inf, added[: len(taken)]
        order += members[taken].tolist()

    entries = cover.tocoo()
    left = np.bincount(entries.row, np.maximum(entries.data - served[entries.col], 0), len(unary))
    return Picks(order, np.where(np.isneginf(bounds), gains, left + unary))
