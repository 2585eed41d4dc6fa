"""The ranking as the sections share it."""

from hypertaxa.analysis import ranking
from hypertaxa.analysis.ranking import Ranking
from hypertaxa.report.memo import once_per_study
from hypertaxa.study.study import Study


@once_per_study
def standings(study: Study) -> Ranking:
    """The ranking that the findings tell: that of the methods with subsamples, or else of all."""
    return ranking.rank(study)


@once_per_study
def one_run_standings(study: Study) -> Ranking:
    """The ranking of all methods on the whole cohort."""
    return ranking.rank(study, one_run=True)


def offered_methods(study: Study) -> list[str]:
    """The methods that a reader can choose. The page opens with the first."""
    leading = [study.lead] if study.purpose == "profile" else []
    ordered = dict.fromkeys([*leading, *standings(study).methods, *study.featured])
    return [method for method in ordered if method in study.featured]
