import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxvos.models.pretrained import Pretrained


def load(dtype):
    return {"gain": jnp.asarray(3, dtype)}


def affine(network, shift, x, y):
    return {"sum": network["gain"] * x + shift, "other": y.sum()}


@pytest.mark.parametrize("fetch", [True, False])
@pytest.mark.parametrize(("count", "calls"), [(0, 0), (2, 2), (5, 2), (32, 2), (35, 4)])
def test_an_accelerators_batches_give_each_row_its_own_result(monkeypatch, fetch, count, calls):
    seen, run = [], Pretrained.run
    monkeypatch.setattr("jaxvos.models.pretrained.batch_sizes", lambda: (1, 4, 16))
    monkeypatch.setattr(Pretrained, "run", lambda *given: seen.append(0) or run(*given))
    rows = [(np.full(2 + i % 2, i, np.float32), jnp.full(2, i)) for i in range(count)]
    results = Pretrained(load, "float32").map(affine, rows, 0.5, fetch=fetch)
    assert len(seen) == calls
    assert [r["sum"].tolist() for r in results] == [(3 * x + 0.5).tolist() for x, _ in rows]
    assert [r["other"] for r in results] == [2 * i for i in range(count)]
    assert all(isinstance(r["sum"], jax.Array) != fetch for r in results)
