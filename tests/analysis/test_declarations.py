"""A slip in declaring an analysis is named at once, and not in the middle of a study."""

import pytest

from hypertaxa.analysis.analysis import Analysis
from hypertaxa.analysis.registry import in_order


def test_an_analysis_comes_after_those_that_it_needs():
    declared = [Analysis("a", "lead", ("b", "matrix"), dict), Analysis("b", "method", ("cohort",), dict)]
    assert list(in_order(declared)) == ["b", "a"]


@pytest.mark.parametrize(
    ("other", "message"),
    [(Analysis("a", "cohort", (), dict), "Two analyses are called a"), (Analysis("b", "lead", (), dict), "need b")],
)
def test_a_declaration_that_cannot_be_met_is_refused(other, message):
    with pytest.raises(ValueError, match=message):
        in_order([Analysis("a", "method", ("b",), dict), other])
