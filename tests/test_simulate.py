import numpy as np
import pytest
from scipy.stats import spearmanr

from hypertaxa.kegg.completeness import module_steps
from hypertaxa.simulate import simulate


@pytest.fixture(scope="module")
def cohort():
    return simulate(200, hyperedges=600)


def test_a_seed_gives_the_hypergraphs_that_version_0_1_gave():
    assert simulate(36, 1).digest == "b1b4118b82233cd9254bfa5000e35c0a30d49e5f57c4d9c7a87fd735d965c806"


def test_genes_are_those_of_the_reactions_thinned_to_the_completeness(cohort):
    kos_of = cohort.annotations["kos"].str.split().to_dict()
    shares = []
    for row, organism in enumerate(cohort.organisms):
        seen = {cohort.kos[column] for column in cohort.ko_membership[[row]].indices}
        enzymes = [kos_of[" ".join(hyperedge)] for hyperedge in cohort.hyperedges_of(organism)]
        shares.append(np.mean([kos[0] in seen for kos in enzymes if len(kos) == 1]))
    assert np.abs(100 * np.array(shares) - cohort.completeness).mean() < 3
    assert spearmanr(shares, cohort.completeness).statistic > 0.9


def test_each_habitat_has_modules_of_its_own(cohort):
    steps = module_steps(cohort)
    assert len(steps.modules) == len(cohort.glossary.modules)
    is_transport = np.char.startswith(steps.names, "Simulated transport")
    for habitat in set(cohort.metadata["habitat"]):
        inside = (cohort.metadata["habitat"] == habitat).to_numpy()
        difference = steps.shares[inside].mean(axis=0) - steps.shares[~inside].mean(axis=0)
        assert (difference[is_transport] > 0.5).sum() == 3


def test_a_genus_is_a_branch_of_the_tree(cohort):
    tree = cohort.tree
    assert sorted(tree.organisms) == list(cohort.organisms)
    parent_of = dict(zip(tree.labels, tree.parents, strict=True))
    for _, members in cohort.taxonomy.groupby("C4"):
        assert len({parent_of[organism] for organism in members.index}) == 1


def test_every_id_and_name_says_that_it_is_simulated(cohort):
    for table in (cohort.glossary.kos, cohort.glossary.modules):
        assert table.index.str.startswith("sim:").all()
        assert table["name"].str.lower().str.startswith("simulated").all()
