import numpy as np
import pytest
from scipy import stats

from rxvigil.sccs_core.evidence.heterogeneity import heterogeneity


def test_a_hand_worked_example():
    result = heterogeneity(np.array([[0.0, 0.3, 0.9]]), np.full((1, 3), 0.1))
    # The mean is 0.4 and the squares sum to 0.42; with equal errors, tau² is the sample variance less se².
    assert np.ravel(result) == pytest.approx([42, np.exp(-21), 40 / 42, 0.21 - 0.01])


def test_two_databases_are_a_z_test_whatever_is_missing_beside_them():
    result = heterogeneity(np.array([[0.1, np.nan, 0.8, np.inf, 2]]), np.array([[0.3, np.nan, 0.4, 1, np.inf]]))
    assert np.ravel(result) == pytest.approx([1.96, 2 * stats.norm.sf(1.4), 0.96 / 1.96, (0.49 - 0.25) / 2])


@pytest.mark.filterwarnings("error")
def test_agreement_is_zero_and_one_database_is_no_comparison():
    result = np.array(heterogeneity(np.array([[0.2, 0.2], [0.2, np.nan], [np.nan, np.nan]]), np.ones((3, 2))))
    assert result[:, 0] == pytest.approx([0, 1, 0, 0])
    assert np.isnan(result[:, 1:]).all()
