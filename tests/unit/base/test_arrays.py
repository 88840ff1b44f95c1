import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rocprof_py.base.arrays import numbered
from rocprof_py.base.columns import UNKNOWN

_CLOSE_TOGETHER = st.sampled_from([UNKNOWN, UNKNOWN + 1, -1, 0, 10**18]).flatmap(
    lambda lowest: st.lists(st.integers(lowest, lowest + 5) | st.just(UNKNOWN), max_size=20)
)


@given(_CLOSE_TOGETHER | st.lists(st.integers(UNKNOWN, 2**63 - 1)))
def test_values_are_numbered_as_numpy_does_it(listed):
    values = np.array(listed, np.int64)
    expected = np.unique(values, return_inverse=True)
    assert [each.tolist() for each in numbered(values)] == [each.tolist() for each in expected]
