"""What the report says in words: its findings, its caveats and the methods paragraph."""

from dataclasses import dataclass

from hypertaxa.errors import listed
from hypertaxa.evaluation.levels import ALL
from hypertaxa.report import ranking, umap
from hypertaxa.report.study import BASELINE, Study

PAPER = (
    "Cervellini, Sinaimeri, Matias and Martino. Comparing the ability of embedding methods on metabolic hypergraphs "
    "for capturing taxonomy-based features."
)
DOI = "10.1101/2025.07.10.663860"
TWINS = ("boh-jaccard", "jaccard-kernel")


@dataclass(frozen=True)
class LevelFinding:
    level: str
    n_classes: int
    n_organisms: int
    best: str
    score: str
    equals: list[str]
    baseline: str


def resample_count(study: Study) -> int:
    resamples = study.stacked("resamples")
    return resamples["resample"].nunique() if len(resamples) else 0


def headline(study: Study) -> str:
    if not study.scored_levels:
        counts = [f"{study.at(method, 'purity', ALL).cluster.nunique()} by {method}" for method in study.featured]
        return f"The {len(study.cohort):,} organisms fall into clusters: {_joined(counts)}."
    means = ranking.merits(study).mean(axis=1)
    best = means.drop(BASELINE).idxmax()
    levels = _joined(study.scored_levels)
    where = f"over {levels}" if len(study.scored_levels) > 1 else f"at {levels}"
    tied = [method for method in study.results if abs(means[method] - means[best]) < 5e-4]
    subject = f"{_joined(tied)} {'follow' if len(tied) > 1 else 'follows'} the taxonomy best, with"
    return (
        f"{subject if len(study.results) > 1 else f'{best} reaches'} a mean homogeneity of {means[best]:.3f} {where}. "
        f"Genome size alone gives {means[BASELINE]:.3f}."
    )


def level_findings(study: Study) -> list[LevelFinding]:
    equals = ranking.equals(study)
    return [
        LevelFinding(
            level,
            *study.at(best, "scores", level)[["n_classes", "n_organisms"]].iloc[0].astype(int),
            best=best,
            score=_score(study, best, level),
            equals=equals[level, best],
            baseline=_score(study, BASELINE, level),
        )  # type: ignore[misc]
        for level, best in ranking.best_by_level(study).items()
    ]


def caveats(study: Study) -> list[str]:
    """What a reader must know before trusting the findings."""
    cohort = study.cohort
    notes = [*cohort.origin.notes, *_left_out(study), *_no_better_than_size(study)]
    if not len(cohort.taxonomy.columns):
        notes.append("There is no taxonomy, so no method is scored. To rank the methods, run again with --taxonomy.")
    elif study.scored_levels and len(study.results) > 1 and (runs := resample_count(study)) < ranking.MIN_RESAMPLES:
        basis = (
            f"{runs} subsamples are too few to tell methods apart" if runs > 1 else "Each score is from one Ward run"
        )
        notes.append(f"{basis}, and a few organisms can change a run much. For error bars, add --resamples 10.")
    if set(TWINS) <= set(study.results):
        notes.append(f"{_joined(list(TWINS))} are the same matrix on sets of hyperedges. It is computed once.")
    return notes


def methods_paragraph(study: Study) -> str:
    cohort, origin = study.cohort, study.cohort.origin
    version = study.provenance.get("versions", {}).get("hypertaxa", "")
    sentences = [
        f"The metabolism of {len(cohort):,} {'simulated ' if origin.simulated else ''}organisms was represented as "
        f"hypergraphs, with compounds as nodes and reactions as hyperedges ({len(cohort.compounds):,} compounds and "
        f"{len(cohort.hyperedges):,} distinct hyperedges).",
        f"Distances between organisms were computed with {f'hypertaxa {version}'.strip()}, which implements and extends "
        f"the comparison of Cervellini et al. (doi:{DOI}), using {_joined(list(study.results))}.",
        "Organisms were clustered with Ward's linkage, and the number of clusters was chosen by the mean silhouette.",
    ]
    if study.scored_levels:
        minima = study.provenance.get("min_class_size") or {}
        levels = [
            f"{level} (at least {minima[level]} organisms per class)" if level in minima else level
            for level in study.scored_levels
        ]
        sentences.append(
            f"Clusters were scored against the classes of {_joined(levels)} by homogeneity, adjusted mutual information "
            "and the adjusted Rand index, with as many clusters as classes. At each level, organisms without a class or "
            "in a smaller class were removed before clustering. The difference in hyperedge count served as a baseline."
        )
    if runs := resample_count(study):
        sentences.append(f"Clustering was repeated on {runs} random subsamples of 80% of the organisms.")
    sentences.append(
        f"Distances were drawn with UMAP ({min(umap.N_NEIGHBOURS, len(cohort))} neighbours, minimum distance "
        f"{umap.MIN_DIST}, seed {study.provenance.get('seed', 0)})."
    )
    return " ".join(sentences)


def _score(study: Study, method: str, level: str) -> str:
    scores = study.at(method, "scores", level)
    spread = scores.homogeneity_sd.dropna()
    return f"{ranking.merit(scores).iloc[0]:.3f}" + (f" ± {spread.iloc[0]:.3f}" if len(spread) else "")


def _left_out(study: Study) -> list[str]:
    taxonomy, minima = study.cohort.taxonomy, study.provenance.get("min_class_size") or {}
    notes, partial = [], []
    for level, labels in taxonomy.items():
        least = f"{minima[level]:,} organisms" if level in minima else "the minimum size"
        if level in study.scored_levels:
            unlabelled = int(labels.isna().sum())
            small = len(labels) - unlabelled - int(study.at(BASELINE, "scores", level).n_organisms.iloc[0])
            reasons = [f"{small:,} in classes below {least}"] * (small > 0) + [f"{unlabelled:,} with no class"] * (
                unlabelled > 0
            )
            partial += [f"at {level}, {_joined(reasons)}"] if reasons else []
        elif (classes := labels.nunique()) > 1:
            notes.append(
                f"{level} is not scored: fewer than two of its {classes:,} classes reach {least}. "
                f"To lower that, add --min-class-size {level}=N."
            )
        else:
            notes.append(f"{level} is not scored: {'it has only one class' if classes else 'no organism has a class'}.")
    if partial:
        notes.append(f"Some organisms are left out of the scores, though not of the maps: {'; '.join(partial)}.")
    if study.levels and len(unknown := taxonomy.index[taxonomy.isna().all(axis=1)]):
        # The reader's own note usually names them already.
        if not any(unknown[0] in note and "lineage" in note for note in study.cohort.origin.notes):
            notes.append(f"No lineage is known for {listed(unknown)}.")
    return notes


def _no_better_than_size(study: Study) -> list[str]:
    merits, equals = ranking.merits(study), ranking.equals(study)
    levels = [
        level
        for level, best in ranking.best_by_level(study).items()
        if BASELINE in equals[level, best] or merits.loc[BASELINE, level] > merits.loc[best, level]
    ]
    return [f"At {_joined(levels)}, no method clearly beats genome size alone."] if levels else []


def _joined(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
