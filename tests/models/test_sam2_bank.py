import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxvos.models import sam2


def memory(value):
    return sam2.Memory(jnp.full((2, 2, 4, 64), float(value)), jnp.full((2, 256), float(value)))


def contents(slots, index=0):
    """Each slot's (value, age), or None if it is not valid."""
    rows = zip(*(field[index] for field in slots), strict=True)
    return [(int(value.max()), int(age)) if valid else None for value, age, valid in rows]


@pytest.fixture
def bank():
    return sam2.anchor(sam2.empty_bank(2, (32, 64), slots=3, pointers=5), memory(10))


@pytest.mark.parametrize("push", [sam2.push, jax.jit(sam2.push)])
def test_pushing_drops_the_oldest_but_never_the_anchor(bank, push):
    assert contents(bank.spatial) == [(10, 1), None, None]
    for value in (11, 12, 13):
        bank = push(bank, memory(value))
    assert contents(bank.spatial) == [(10, 4), (13, 1), (12, 2)]
    assert contents(bank.pointers) == [(10, 4), (13, 1), (12, 2), (11, 3), None]


def test_a_new_anchor_replaces_the_old_and_ages_the_rest(bank):
    bank = sam2.anchor(sam2.push(bank, memory(11)), memory(12))
    assert contents(bank.spatial) == [(12, 1), (11, 2), None]


def test_objects_can_be_written_differently(bank):
    prompted = np.array([True, False])
    bank = sam2.push(sam2.anchor(bank, memory(11), where=prompted), memory(11), where=~prompted)
    assert contents(bank.spatial, 0) == [(11, 1), None, None]
    assert contents(bank.spatial, 1) == [(10, 2), (11, 1), None]


def test_a_bank_of_one_slot_keeps_only_the_anchor():
    bank = sam2.anchor(sam2.empty_bank(2, (32, 64), slots=1), memory(10))
    assert contents(sam2.push(bank, memory(11)).spatial) == [(10, 2)]


def test_a_bank_needs_a_slot():
    with pytest.raises(ValueError, match="at least 1"):
        sam2.empty_bank(1, (32, 32), slots=0)
