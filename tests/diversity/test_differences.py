import numpy as np
import pytest
from scipy import stats

from pacbook.diversity.differences import difference


@pytest.mark.parametrize("spreads", [(1, 1), (1, 5), (5, 1)])
def test_the_more_cautious_of_scipys_two_tests_is_given(spreads):
    generator = np.random.default_rng(0)
    first, second = generator.normal(2, spreads[0], 3), generator.normal(0, spreads[1], 9)
    tests = [stats.ttest_ind(first, second, equal_var=equal) for equal in (True, False)]
    found = difference(first, second)
    assert found.p_value == pytest.approx(max(test.pvalue for test in tests))
    assert found.low == pytest.approx(min(test.confidence_interval().low for test in tests))


def test_runs_that_all_agree_do_not_differ():
    assert difference(np.ones(3), np.ones(4)) == (0, 0, 0, 1)
