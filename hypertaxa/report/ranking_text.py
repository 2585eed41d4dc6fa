"""What the report says in words of the ranking: its headline, its caveats, and its part of the methods paragraph."""

import numpy as np

from hypertaxa.analysis.ranking import OVERALL
from hypertaxa.evaluation.levels import ALL
from hypertaxa.evaluation.scoring import SUBSAMPLE_SHARE
from hypertaxa.report.organisms import unit_of
from hypertaxa.report.standings import one_run_standings, standings
from hypertaxa.study.study import BASELINE, Study
from hypertaxa.wording import counted, joined

DOI = "10.1101/2025.07.10.663860"
_TWINS = ("boh-jaccard", "jaccard-kernel")


def headline(study: Study) -> str:
    if not study.scored_levels:
        return _headline_without_scores(study)
    ranked = standings(study)
    best = ranked.best(OVERALL)
    means = ranked.scores[OVERALL]
    verb = "follows the taxonomy best, with" if len(study.results) > 1 else "reaches"
    where = f"{'over' if len(study.scored_levels) > 1 else 'at'} {joined(study.scored_levels)}"
    sentences = [f"The method {best} {verb} a mean homogeneity of {means[best]:.3f} {where}."]
    if ties := [method for method in ranked.ties[OVERALL, best] if method != BASELINE]:
        tie = "can't be told apart from" if ranked.tells_apart else "ties with"
        sentences.append(f"It {tie} {joined(ties)}.")
    sentences.append(f"The number of {unit_of(study.cohort).plural} alone gives {means[BASELINE]:.3f}.")
    return " ".join(sentences)


def warnings(study: Study) -> list[str]:
    """What makes a method's results void. Ward's linkage clusters any matrix, also one that says nothing."""
    flat = [method for method, tables in study.results.items() if np.ptp(tables["pairs"]["distance"]) == 0]
    if not flat or len(study.cohort) < 3:
        return []
    return [f"By {joined(flat)}, every pair of organisms is equally far apart. Those clusters and scores mean nothing."]


def caveats(study: Study) -> list[str]:
    """What a reader must know before trusting the ranking."""
    if not len(study.cohort.taxonomy.columns):
        notes = ["There is no taxonomy, so no method is scored. To rank the methods, run again with --taxonomy."]
    else:
        notes = _levels_not_scored(study)
    if study.scored_levels:
        notes += [*_organisms_not_scored(study), *_no_better_than_size(study), *_footing(study)]
    if set(_TWINS) <= set(study.results):
        notes.append(f"{joined(_TWINS)} are the same matrix on sets of hyperedges. It is computed once.")
    return notes


def methods_sentences(study: Study) -> list[str]:
    software = f"hypertaxa {study.provenance.get('versions', {}).get('hypertaxa', '')}".strip()
    sentences = [
        f"Distances between organisms were computed by {joined(study.results)}, and compared with {software}, which "
        f"implements and extends the comparison of Cervellini et al. (doi:{DOI}).",
        "Organisms were clustered with Ward's linkage.",
        *_searched(study),
    ]
    if not study.scored_levels:
        return sentences
    minima = [f"{size} for {joined(levels)}" for size, levels in _by_minimum(study, study.scored_levels).items()]
    sentences += [
        f"Clusters were scored against the classes of {joined(study.scored_levels)} by homogeneity, adjusted "
        "mutual information and the adjusted Rand index, with as many clusters as classes.",
        "At each level, organisms without a class or in a class below a minimum size "
        f"({'; '.join(minima)}) were removed before clustering.",
        f"The difference in the number of {unit_of(study.cohort).plural} served as a baseline.",
    ]
    if len(study.scored_levels) > 1:
        sentences.append("In the mean over the levels, each level was weighted by the number of organisms it scored.")
    ranked = standings(study)
    if not ranked.subsamples:
        return [*sentences, "Each score comes from one clustering of the whole cohort."]
    some = len(ranked.methods) < len(study.results)
    whose = f"After one run of every method, the homogeneity of {joined(ranked.methods)}" if some else "Homogeneity"
    return [*sentences, f"{whose} is given as {subsample_means(study)}, each clustered anew."]


def subsample_means(study: Study) -> str:
    subsamples = counted(standings(study).subsamples, "random subsample")
    return f"the mean and standard deviation over {subsamples} of {SUBSAMPLE_SHARE:.0%} of the organisms"


def _headline_without_scores(study: Study) -> str:
    first, *others = study.featured
    k = {method: len(study.at(method, "purity", ALL)) for method in study.featured}
    rest = "".join(f", {method} into {k[method]}" for method in others)
    return f"The method {first} divides the {len(study.cohort):,} organisms into {counted(k[first], 'cluster')}{rest}."


def _searched(study: Study) -> list[str]:
    curves = study.stacked("curves").dropna(subset="silhouette")
    ranges = [
        f"{_span(k.min(), k.max())} {'for all organisms' if level == ALL else f'at {level}'}"
        for level, k in curves.groupby("level", sort=False)["k"]
    ]
    if not ranges:
        return []
    return [f"The number of clusters was chosen by the mean silhouette. The numbers tried were {joined(ranges)}."]


def _span(least: int, most: int) -> str:
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def _footing(study: Study) -> list[str]:
    """What the ranking rests on, unless that is enough subsamples of every method."""
    ranked = standings(study)
    advice = "To see which differences hold, add --resamples 10."
    if not ranked.tells_apart:
        basis = "Each score comes from one Ward run"
        if ranked.subsamples:
            basis = f"The scores rest on only {counted(ranked.subsamples, 'subsample')}"
        return [f"{basis}, and a few organisms more or less can change a run a lot. {advice}"]
    if len(ranked.methods) == len(study.results):
        return []
    notes = [
        f"Of the {len(study.results)} methods, only {joined(ranked.methods)} went on from one run to the subsamples, "
        "so the findings rank only those. The leaderboard has the one run of all. To rank all on subsamples, add "
        "--resamples 10."
    ]
    one_run = one_run_standings(study)
    outsiders = [
        f"{winner} is best at {level} ({one_run.scores.loc[winner, level]:.3f})"
        for level in study.scored_levels
        if (winner := one_run.best(level)) not in ranked.methods
    ]
    return notes + ([f"In that one run, {joined(outsiders)}."] if outsiders else [])


def _by_minimum(study: Study, levels: list[str]) -> dict[int, list[str]]:
    """The levels, by the size of the smallest class that they score."""
    grouped: dict[int, list[str]] = {}
    for level in levels:
        grouped.setdefault(study.provenance["min_class_size"][level], []).append(level)
    return grouped


def _levels_not_scored(study: Study) -> list[str]:
    n_classes = study.cohort.taxonomy.nunique().drop(study.scored_levels)
    reasons = {
        "no organism has a class there": list(n_classes.index[n_classes == 0]),
        "there is only one class": list(n_classes.index[n_classes == 1]),
    }
    for size, levels in _by_minimum(study, list(n_classes.index[n_classes > 1])).items():
        remedy = "" if study.purpose == "profile" else f" (--min-class-size {levels[0]}=N lowers that)"
        reasons[f"fewer than two classes have {size:,} organisms{remedy}"] = levels
    return [
        f"{joined(levels)} {'are' if len(levels) > 1 else 'is'} not scored: {reason}."
        for reason, levels in reasons.items()
        if levels
    ]


def _organisms_not_scored(study: Study) -> list[str]:
    unlabelled = study.cohort.taxonomy[study.scored_levels].isna().sum()
    scored = study.baseline["scores"].set_index("level")["n_organisms"][study.scored_levels]
    in_small_classes = len(study.cohort) - unlabelled - scored
    counts_by_reason = {
        f"in classes smaller than {size:,}": in_small_classes[levels]
        for size, levels in _by_minimum(study, study.scored_levels).items()
    }
    counts_by_reason["with no class"] = unlabelled
    parts = [
        f"{reason} ({', '.join(f'{count:,} at {level}' for level, count in counts.items() if count)})"
        for reason, counts in counts_by_reason.items()
        if counts.any()
    ]
    if not parts:
        return []
    return [
        f"A level's scores and clusters leave out organisms {joined(parts)}. The level “all” and the maps have them."
    ]


def _no_better_than_size(study: Study) -> list[str]:
    ranked = standings(study)
    levels = []
    for level in study.scored_levels:
        best = ranked.best(level)
        if BASELINE in ranked.ties[level, best] or ranked.scores.loc[BASELINE, level] > ranked.scores.loc[best, level]:
            levels.append(level)
    if not levels:
        return []
    return [f"At {joined(levels)}, no method clearly beats the number of {unit_of(study.cohort).plural} alone."]
