import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxvos.io.timeline import mend_times

STEPS = st.sampled_from([0.04, 0.04, 0.04, 1e-5, 0.3, 0, 0, -0.04, -500, 9, 25_000, np.nan])


@settings(max_examples=300)
@given(st.lists(STEPS, min_size=1, max_size=20), st.sampled_from([10, np.inf]))
def test_times_start_at_zero_and_rise(steps, longest):
    stamps = np.where(np.isnan(steps), np.nan, np.nancumsum(steps).round(5))
    times = mend_times(stamps, longest)
    if len(steps) > 1 and all(0 < step <= longest for step in steps):
        np.testing.assert_array_equal(times, stamps - stamps[0])
    elif times is not None:
        assert (len(times), times[0]) == (len(stamps), 0)
        assert np.all(np.diff(times) > 0)
