import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from skbio import DistanceMatrix
from skbio.stats.distance import permanova as skbio_permanova

from hypertaxa.analysis import permanova, variation
from hypertaxa.evaluation import matrix as matrices
from tests.analysis.genomes import clumps, cohort_of, evolved, grouped, jaccard, paths_to_tips, random_tree


def explained(cohort, groups=None, missing=None):
    return variation.ANALYSIS.compute(cohort, jaccard(cohort), 0, groups, missing)


def plain_fit(matrix, known):
    """R² and adjusted R² of a linear model on those columns, by its hat matrix."""
    n = len(matrix)
    centring = np.eye(n) - 1 / n
    gower = centring @ (-0.5 * matrix.astype(float) ** 2) @ centring
    design = pd.get_dummies(known).assign(mean=1).to_numpy(float)
    r2 = np.trace(design @ np.linalg.pinv(design) @ gower) / np.trace(gower)
    return np.array([r2, 1 - (1 - r2) * (n - 1) / (n - np.linalg.matrix_rank(design))])


@pytest.mark.parametrize("block_rows", [7, 1024])
def test_shares_are_those_of_the_linear_model(block_rows, monkeypatch):
    monkeypatch.setattr(matrices, "BLOCK_ROWS", block_rows)
    generator = np.random.default_rng(0)
    held, labels = clumps([20, 15, 10], generator, noise=0.2)
    metadata = pd.DataFrame(
        {
            "completeness": generator.uniform(50, 90, 45) + 5 * labels,
            "depth": generator.normal(size=45) + labels,
            "site": generator.choice(list("abcde"), 45),
            "kind": labels.astype(str),
        }
    ).mask(generator.random((45, 4)) < 0.15)
    cohort = cohort_of(held, metadata=metadata)
    table = explained(cohort)["variation"].set_index("variable")

    def fit(columns, among):
        rows = metadata.dropna(subset=among).index
        return plain_fit(jaccard(cohort)[np.ix_(rows, rows)], metadata.loc[rows, columns])

    for name in "depth", "site", "kind":
        both = ["completeness", name]
        found = table.loc[name, ["r2", "r2_adjusted", "r2_after", "r2_after_adjusted"]].to_numpy(float)
        assert found == pytest.approx([*fit([name], [name]), *(fit(both, both) - fit(both[:1], both))], abs=1e-6)
        assert table.loc[name, "organisms"] == metadata[name].count()


@pytest.mark.parametrize("most_permuted", [400, 60])
def test_p_is_scikit_bios_also_from_a_sample(most_permuted, monkeypatch):
    monkeypatch.setattr(permanova, "MAX_PERMUTED", most_permuted)
    generator = np.random.default_rng(1)
    held, _ = clumps([40] * 4, generator)
    sites = {f"site {number}": generator.choice(list("abc"), 160, p=[0.6, 0.35, 0.05]) for number in range(5)}
    cohort = cohort_of(held, metadata=sites)
    table = explained(cohort)["variation"].set_index("variable")
    for name, labels in sites.items():
        expected = skbio_permanova(DistanceMatrix(jaccard(cohort)), labels, seed=0)["p-value"]
        assert table.loc[name, "p"] == pytest.approx(expected, abs=0.08)


def incomplete(generator, completeness):
    held, _ = clumps([len(completeness)], generator)
    return held & (generator.random(held.shape) < completeness[:, None] / 100)


def test_a_column_that_only_reflects_completeness_explains_nothing_after_it():
    generator = np.random.default_rng(2)
    completeness = generator.uniform(40, 100, 80)
    metadata = {"completeness": completeness, "run": np.where(completeness + generator.normal(0, 8, 80) < 70, "a", "b")}
    table = explained(cohort_of(incomplete(generator, completeness), metadata=metadata))["variation"]
    run = table.set_index("variable").loc["run"]
    assert run["p"] == 0.001
    assert run["p_after"] > 0.05
    assert run["r2_after_adjusted"] < run["r2_adjusted"] / 5


def test_useless_columns_are_skipped_with_their_reason():
    held, _ = clumps([10, 10], np.random.default_rng(3))
    metadata = {"name": list("abcdefghijklmnopqrst"), "lab": ["x"] * 20, "ph": [7.0, np.inf] + [np.nan] * 18}
    skipped = explained(cohort_of(held, metadata=metadata))["variation_skipped"]
    assert dict(skipped.values) == {
        "name": "is different for nearly every organism",
        "lab": "has one value",
        "ph": "has a value for fewer than 3 organisms",
    }


def artefacts(cohort, missing=None):
    drivers = explained(cohort, grouped(cohort), missing)["group_drivers"]
    return drivers["variable"][drivers["artefact"]].tolist()


def test_groups_that_follow_completeness_are_an_artefact():
    completeness = np.repeat([55.0, 98.0], 25)
    held = incomplete(np.random.default_rng(4), completeness)
    assert artefacts(cohort_of(held, metadata={"completeness": completeness})) == ["completeness"]
    estimates = {"completeness": pd.DataFrame({"completeness": completeness, "source": "estimated"})}
    assert artefacts(cohort_of(held), estimates) == ["estimated completeness"]


def test_a_tool_is_an_artefact_only_if_it_makes_groups():
    generator = np.random.default_rng(5)
    held, labels = clumps([20, 20, 20], generator)
    tools = np.array(["a", "b"] * 30)
    metadata = {"annotation_tool": tools, "completeness": generator.uniform(90, 100, 60)}
    details = {"metadata": metadata, "taxonomy": {"genus": labels.astype(str)}}
    assert artefacts(cohort_of(held, **details)) == []
    only_b_finds = np.repeat(tools[:, None] == "b", 150, axis=1)
    assert artefacts(cohort_of(np.hstack([held, only_b_finds]), **details)) == ["annotation_tool"]


def test_the_phylogenetic_signal_is_mantels():
    generator = np.random.default_rng(6)
    tree = random_tree(40, generator)
    held = evolved(tree, 500, 3, generator)
    above = paths_to_tips(tree)
    paths = (above[:, None] ^ above) @ tree.lengths
    pairs = np.triu_indices(40, 1)
    cohort = cohort_of(held, tree=tree)
    signal = explained(cohort)["phylogeny_signal"].iloc[0]
    assert signal["correlation"] == pytest.approx(spearmanr(paths[pairs], jaccard(cohort)[pairs])[0], abs=1e-4)
    assert signal[["p", "verdict"]].tolist() == [0.001, "closely"]
    shuffled = explained(cohort_of(generator.permutation(held), tree=tree))["phylogeny_signal"].iloc[0]
    assert shuffled["verdict"] == "hardly"
    assert shuffled["nearest_agree"] < 0.4 < 0.8 < signal["nearest_agree"]
