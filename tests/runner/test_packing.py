import jax.numpy as jnp
import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxvos.models import sam2
from jaxvos.runner.packing import digest, pack, unpack
from jaxvos.runner.store import WorkStore

LEAVES = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text() | st.binary()
VALUES = st.recursive(
    LEAVES | st.floats(allow_nan=False) | st.builds(range, st.integers(0, 9)),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(LEAVES, inner),
)


@given(VALUES)
def test_plain_data_comes_back_with_its_types(value):
    assert repr(unpack(pack(value))) == repr(value)


@pytest.mark.parametrize(
    "array",
    [np.float32(0.1), np.True_, np.zeros((0, 4)), np.arange(6).reshape(2, 3).T, np.array(3, ">i2")],
)
def test_arrays_keep_dtype_and_shape(array):
    back = unpack(pack(array))
    assert type(back) is type(array)
    np.testing.assert_array_equal(back, array, strict=True)


def test_a_trackers_memory_in_bfloat16():
    bank = sam2.empty_bank(1, (32, 32), slots=2, pointers=2)
    values = jnp.full_like(bank.spatial.values, 1 / 3, jnp.bfloat16)
    back = unpack(pack(bank._replace(spatial=bank.spatial._replace(values=values))))
    assert isinstance(back, sam2.Bank)
    np.testing.assert_array_equal(back.spatial.values, np.asarray(values), strict=True)


def test_a_digest_sees_values_and_not_whether_they_are_shared():
    one = np.ones(2)
    assert digest([one, one]) == digest([one, one.copy()]) != digest([one, 2 * one])


@pytest.mark.parametrize("value", [print, {1}, np.array([print])])
def test_anything_else_is_refused(value):
    with pytest.raises(TypeError, match="only plain data"):
        pack(value)


@pytest.mark.parametrize("target", [("os", "mkdir"), ("pathlib", "Path")])
def test_stored_data_can_name_nothing_but_a_record(tmp_path, target):
    crafted = msgpack.packb(msgpack.ExtType(4, msgpack.packb([*target, str(tmp_path / "x")])))
    with pytest.raises(TypeError):
        unpack(crafted)
    assert not any(tmp_path.iterdir())


def test_a_damaged_file_counts_as_missing(tmp_path):
    WorkStore(tmp_path).put("a", [1, 2])
    assert WorkStore(tmp_path).get("a") == [1, 2]
    (tmp_path / "a").write_bytes((tmp_path / "a").read_bytes()[:-2])
    assert WorkStore(tmp_path).get("a", "none") == "none"
