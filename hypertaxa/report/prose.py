"""What the report says in words: its findings, its caveats and the methods paragraph."""

from dataclasses import dataclass

from hypertaxa.analysis import ranking, umap
from hypertaxa.evaluation.levels import ALL
from hypertaxa.study.study import BASELINE, Study

PAPER = (
    "Cervellini, Sinaimeri, Matias and Martino. Comparing the ability of embedding methods on metabolic hypergraphs "
    "for capturing taxonomy-based features."
)
DOI = "10.1101/2025.07.10.663860"
TWINS = ("boh-jaccard", "jaccard-kernel")
TRAINED_F1 = 0.9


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


def has_error_bars(study: Study) -> bool:
    """Whether there are enough subsamples to tell methods apart."""
    return resample_count(study) >= ranking.MIN_RESAMPLES


def headline(study: Study) -> str:
    if not study.scored_levels:
        first, *others = study.featured
        k = {method: study.at(method, "purity", ALL).cluster.nunique() for method in study.featured}
        rest = "".join(f", {method} into {k[method]}" for method in others)
        return f"The method {first} divides the {len(study.cohort):,} organisms into {k[first]} clusters{rest}."
    means = ranking.merits(study).mean(axis=1)
    best = means.drop(BASELINE).idxmax()
    verb = "follows the taxonomy best, with" if len(study.results) > 1 else "reaches"
    where = f"{'over' if len(study.scored_levels) > 1 else 'at'} {_joined(study.scored_levels)}"
    equals = [method for method in ranking.equals(study)[ranking.OVERALL, best] if method != BASELINE]
    tie = "can't be told apart from" if has_error_bars(study) else "ties with"
    return (
        f"The method {best} {verb} a mean homogeneity of {means[best]:.3f} {where}. "
        + (f"It {tie} {_joined(equals)}. " if equals else "")
        + f"Genome size alone gives {means[BASELINE]:.3f}."
    )


def level_findings(study: Study) -> list[LevelFinding]:
    equals = ranking.equals(study)
    findings = []
    for level, best in ranking.best_by_level(study).items():
        counts = study.at(best, "scores", level).iloc[0]
        score, baseline = _score(study, best, level), _score(study, BASELINE, level)
        findings.append(
            LevelFinding(level, counts.n_classes, counts.n_organisms, best, score, equals[level, best], baseline)
        )
    return findings


def caveats(study: Study) -> list[str]:
    """What a reader must know before trusting the findings."""
    cohort = study.cohort
    notes = [*cohort.origin.notes, *_not_scored(study), *_left_out(study), *_no_better_than_size(study)]
    if not len(cohort.taxonomy.columns):
        notes.append("There is no taxonomy, so no method is scored. To rank the methods, run again with --taxonomy.")
    elif study.scored_levels and not has_error_bars(study):
        runs = resample_count(study)
        basis = f"Only {runs} subsamples were drawn" if runs > 1 else "Each score comes from one Ward run"
        notes.append(
            f"{basis}, and a few organisms more or less can change a run a lot. "
            "To see which differences hold, add --resamples 10."
        )
    for method, tables in study.results.items():
        if "training" in tables and (f1 := tables["training"].f1.iloc[-1]) < TRAINED_F1:
            notes.append(
                f"{method} is not fully trained: it reconstructs organisms with an F1 of {f1:.2f}. "
                "Give it more steps in --config before you trust its scores."
            )
    if set(TWINS) <= set(study.results):
        notes.append(f"{_joined(list(TWINS))} are the same matrix on sets of hyperedges. It is computed once.")
    return notes


def methods_paragraph(study: Study) -> str:
    cohort, origin = study.cohort, study.cohort.origin
    software = f"hypertaxa {study.provenance.get('versions', {}).get('hypertaxa', '')}".strip()
    sentences = [
        f"The metabolism of {len(cohort):,} {'simulated ' if origin.simulated else ''}organisms was represented as "
        f"hypergraphs, with compounds as nodes and reactions as hyperedges ({len(cohort.compounds):,} compounds and "
        f"{len(cohort.hyperedges):,} distinct hyperedges).",
        f"Distances between organisms were computed by {_joined(list(study.results))}, with {software}, which "
        f"implements and extends the comparison of Cervellini et al. (doi:{DOI}).",
        "Organisms were clustered with Ward's linkage, and the number of clusters was chosen by the mean silhouette.",
    ]
    if study.scored_levels:
        sizes = [f"{minimum} for {_joined(levels)}" for minimum, levels in _by_minimum(study, study.scored_levels)]
        sentences += [
            f"Clusters were scored against the classes of {_joined(study.scored_levels)} by homogeneity, adjusted "
            "mutual information and the adjusted Rand index, with as many clusters as classes.",
            "At each level, organisms without a class or in a class below a minimum size "
            f"({'; '.join(sizes)}) were removed before clustering.",
            "The difference in hyperedge count served as a baseline.",
        ]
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


def _by_minimum(study: Study, levels: list[str]) -> list[tuple[int, list[str]]]:
    minima = study.provenance["min_class_size"]
    sizes = dict.fromkeys(minima[level] for level in levels)
    return [(size, [level for level in levels if minima[level] == size]) for size in sizes]


def _not_scored(study: Study) -> list[str]:
    counts = study.cohort.taxonomy.nunique().drop(study.scored_levels)
    reasons = [
        ("no organism has a class there", list(counts.index[counts == 0])),
        ("there is only one class", list(counts.index[counts == 1])),
        *(
            (f"fewer than two classes have {size:,} organisms (--min-class-size {levels[0]}=N lowers that)", levels)
            for size, levels in _by_minimum(study, list(counts.index[counts > 1]))
        ),
    ]
    return [
        f"{_joined(levels)} {'are' if len(levels) > 1 else 'is'} not scored: {reason}."
        for reason, levels in reasons
        if levels
    ]


def _left_out(study: Study) -> list[str]:
    unlabelled = study.cohort.taxonomy[study.scored_levels].isna().sum()
    scored = study.baseline["scores"].set_index("level").n_organisms[study.scored_levels]
    small = len(study.cohort) - unlabelled - scored
    reasons = {f"in classes smaller than {size:,}": small[at] for size, at in _by_minimum(study, study.scored_levels)}
    parts = [
        f"{reason} ({', '.join(f'{count:,} at {level}' for level, count in counts.items() if count)})"
        for reason, counts in (reasons | {"with no class": unlabelled}).items()
        if counts.any()
    ]
    return [f"The scores, though not the maps, leave out organisms {_joined(parts)}."] if parts else []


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
