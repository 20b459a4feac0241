import itertools
import threading

import jax
import pytest

from jaxvos.vision.batching import on_this_device
from jaxvos.vision.prefetch import map_ahead


def test_results_keep_their_order_though_a_later_item_ends_first():
    second_is_done = threading.Event()

    def work(item):
        assert item or second_is_done.wait(10)
        second_is_done.set()
        return item

    assert list(map_ahead(work, range(5), threads=2)) == [0, 1, 2, 3, 4]


def test_only_so_many_items_of_an_endless_stream_are_read_ahead():
    items = itertools.count()
    assert next(map_ahead(str, items, ahead=3)) == "0"
    assert next(items) == 4


def test_an_error_comes_in_its_turn():
    results = map_ahead(lambda x: 1 / x, [1, 2, 0, 4])
    assert [next(results), next(results)] == [1, 0.5]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_the_work_goes_to_the_readers_device():
    with jax.default_device(device := jax.devices()[-1]):
        work = on_this_device(lambda _: jax.config.jax_default_device)
        assert list(map_ahead(work, [0])) == [device]
