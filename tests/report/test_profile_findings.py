"""The sentences with which a profile opens, on cohorts whose answers are known."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hypertaxa import run_study
from hypertaxa.cohort import Cohort
from hypertaxa.glossary import HOW_TO_GET, Glossary
from hypertaxa.report.outline import build_outline
from hypertaxa.report.profile import contrast, groups, variation
from hypertaxa.simulate import simulate

IDS = [f"bin{number:02}" for number in range(40)]
KOS = np.array([f"K{number:05}" for number in range(1, 301)])
MCR = "K00399"
GLOSSARY = Glossary.from_rows(
    kos=[(MCR, "mcrA; methyl-coenzyme M reductase alpha subunit [EC:2.8.4.1]", "")],
    modules=[("M00567", "Methanogenesis, CO2 => methane", "Pathway modules; Energy metabolism; Methane", MCR)],
)


def drawn_genomes(chances):
    """`chances` broadcasts to genomes × KOs."""
    held = np.random.default_rng(0).random((len(IDS), len(KOS))) < chances
    return {genome: list(KOS[row]) for genome, row in zip(IDS, held, strict=True)}


def two_clades():
    """The first 15 genomes have the first half of the KOs and Mcr, and the others the second half."""
    genomes = drawn_genomes(np.where((np.arange(40) < 15)[:, None] == (np.arange(300) < 150), 0.95, 0.03))
    return {genome: kos + [MCR] * (genome in IDS[:15]) for genome, kos in genomes.items()}


def table(**columns):
    return pd.DataFrame(columns, IDS)


def findings(cohort, **options):
    """By kind, and then by section."""
    study = run_study(cohort, ["ko-jaccard"], resamples=0, purpose="profile", **options)
    found = {"warning": {}, "answer": {}, "caveat": {}}
    for shown in build_outline(study).shown:
        for finding in shown.content.findings:
            assert not re.search(r"\b(nan|None)\b|\b1 (genome|group|KO|module)s", finding.text)
            found[finding.kind].setdefault(shown.section.id, "")
            found[finding.kind][shown.section.id] += finding.text
    return found


def test_two_clades_are_two_clear_groups_and_their_process_is_named():
    metadata = table(completeness=np.linspace(90, 100, 40)[np.arange(40) * 7 % 40])
    found = findings(Cohort.from_kos(two_clades(), glossary=GLOSSARY, metadata=metadata))
    assert found["answer"]["groups"].startswith("By their ko-jaccard distances, the genomes fall clearly into 2 groups")
    assert "methanogenesis from CO₂ is whole in 15 genomes." in found["answer"]["modules"]
    assert found["answer"]["variation"].startswith("The groups do not follow completeness.")
    assert "covers only part of KEGG" in found["caveat"]["modules"]
    assert found["warning"] == {}


def test_the_variation_in_jaccard_distances_stands_beside_that_of_the_lead():
    completeness = np.linspace(50, 100, 40)[np.arange(40) * 7 % 40]
    is_own = (np.arange(40) < 15)[:, None] == (np.arange(300) < 150)
    genomes = drawn_genomes(np.where(is_own, completeness[:, None] / 100, 0.03))
    metadata = table(completeness=completeness, marker_lineage=["a"] * 15 + ["b"] * 25)
    cohort = Cohort.from_kos(genomes, metadata=metadata, taxonomy=table(order=["A"] * 15 + ["B"] * 25))
    plain = run_study(cohort, ["ko-jaccard"], resamples=0).tables["variation"]
    study = run_study(cohort, ["hypertaxa-ko"], resamples=0, purpose="profile")
    pd.testing.assert_frame_equal(study.tables["variation_jaccard"], plain)

    (content,) = [shown.content for shown in build_outline(study).shown if shown.section.id == "variation"]
    order = plain.set_index("variable").loc["order", "r2_after_adjusted"]
    assert f"In Jaccard distances the shares are {order:.0%} and" in content.findings[-1].text
    assert "marker_lineage" not in content.findings[-1].text
    assert "variation_jaccard" in content.listings


def test_a_negative_r2_is_not_passed_off_as_no_effect():
    study = run_study(Cohort.from_kos(two_clades()), ["hypertaxa-ko"], resamples=0)
    study.tables["variation"][["r2", "r2_adjusted"]] = -0.15
    assert "gene count explains 0% (a negative R²: this distance" in variation.build(study).findings[-1].text


def test_keggs_finished_genomes_are_not_taken_for_drafts():
    cohort = replace(Cohort.from_kos(two_clades()), covered_kos=(*KOS, MCR))
    found = findings(cohort)
    assert "ompleteness" not in found["answer"]["variation"]
    assert "CheckM" not in found["caveat"]["genome"]
    beside = replace(cohort, origin=replace(cohort.origin, marked=("bin00", "bin01")))
    assert "The completeness of 2 genomes was estimated" in findings(beside)["caveat"]["genome"]


def test_a_lone_genome_is_not_quoted_as_the_extreme_group():
    genomes = two_clades() | {"bin03": ["K00400", "K00401"]}
    sizes = run_study(Cohort.from_kos(genomes), ["ko-jaccard"], resamples=0, groups=3).tables["group_drivers"]
    assert sizes.set_index("variable").loc["gene count", "low"] > 100


def test_a_dozen_genomes_do_not_clear_the_annotation_tool():
    genomes = dict(list(two_clades().items())[9:21])
    metadata = table(annotation_tool=["eggNOG", "KofamScan"] * 20).iloc[9:21]
    text = findings(Cohort.from_kos(genomes, metadata=metadata))["answer"]["variation"]
    assert text.startswith("There are too few genomes to tell whether the groups follow the annotation tool.")


def test_a_nearly_empty_annotation_is_named():
    found = findings(Cohort.from_kos(two_clades() | {"bin03": list(KOS[:3])}))
    assert re.match(r"1 genome has under 10% of the median of \d+ KOs: bin03 \(3\)", found["caveat"]["groups"])


def test_cuts_that_fit_about_as_well_are_named():
    study = run_study(Cohort.from_kos(two_clades()), ["ko-jaccard"], resamples=0, purpose="profile")
    assert "not sharp" not in groups.build(study).findings[0].text
    study.tables["grouping"]["most_fitting"] = 5
    assert "cuts into 2 and into 5 groups fit about equally well" in groups.build(study).findings[0].text


def test_noise_has_no_clear_grouping_and_no_markers():
    found = findings(Cohort.from_kos(drawn_genomes(0.5)))
    assert found["answer"]["groups"].startswith("There is no clear grouping")
    assert "marked by" not in found["answer"]["groups"]


def test_without_kegg_one_line_says_how_to_get_it_and_unknown_completeness_is_not_cleared():
    found = findings(Cohort.from_kos(two_clades()))
    assert "".join(found["answer"].values()).count(HOW_TO_GET) == 1
    assert "cannot be ruled out" in found["answer"]["variation"]
    assert "do not follow" not in found["answer"]["variation"]


def test_groups_of_fragments_get_a_warning():
    completeness = np.where(np.arange(40) < 15, 50.0, 98.0)
    cohort = Cohort.from_kos(drawn_genomes(completeness[:, None] / 100), metadata=table(completeness=completeness))
    found = findings(cohort, groups=2)
    assert re.match("The groups follow completeness, and may be an artefact.* 50%.* 98%", found["warning"]["variation"])
    assert "do not follow" not in found["answer"]["variation"]


def test_groups_of_annotation_tools_get_a_warning():
    metadata = table(annotation_tool=["eggNOG"] * 15 + ["KofamScan"] * 25)
    found = findings(Cohort.from_kos(two_clades(), metadata=metadata))
    assert found["warning"]["variation"].startswith("The groups follow the annotation tool")


@pytest.mark.parametrize(
    ("taxonomy", "reason"),
    [
        (pd.DataFrame(), "Without a tree or a taxonomy there is no q"),
        (
            table(order=["A"] * 15 + ["B"] * 12 + ["C"] * 13),
            "one origin, so there is no q: descent cannot be ruled out",
        ),
    ],
)
def test_a_contrast_that_cannot_be_tested_is_described_without_q(taxonomy, reason):
    metadata = table(methanogen=["yes"] * 15 + ["no"] * 25)
    cohort = Cohort.from_kos(two_clades(), glossary=GLOSSARY, metadata=metadata, taxonomy=taxonomy)
    text = findings(cohort, by="methanogen")["answer"]["contrast"]
    assert text.startswith("Where methanogen is yes (15 genomes against 25)")
    assert "Methanogenesis, CO2 → methane (M00567), 100% against 0%" in text
    assert reason in text
    assert not re.search("q [=<]", text)
    assert "is no (" not in text


def test_a_trait_of_many_origins_names_its_modules_with_prevalences_and_q():
    text = findings(simulate(90, seed=0, hyperedges=300), by="habitat")["answer"]["contrast"]
    assert re.search(r"\d+ independent origins.* differ more than descent explains", text)
    assert re.search(r"Commoner there: Simulated transport \d \(sim:M\d+\), \d+% against \d+%, q [=<] 0", text)


@pytest.mark.parametrize(
    ("completeness", "ending"),
    [(40.0, "incompleteness would explain it."), (99.0, "Incompleteness would not explain it.")],
)
def test_an_odd_genome_is_excused_only_by_its_own_incompleteness(completeness, ending):
    genomes = two_clades()
    genomes["bin03"] = genomes["bin03"][::3]
    metadata = table(completeness=np.where(np.arange(40) == 3, completeness, 100))
    cohort = Cohort.from_kos(genomes, metadata=metadata, taxonomy=table(genus=["A"] * 15 + ["B"] * 25))
    text = findings(cohort)["answer"]["odd"]
    assert text.startswith("1 genome is unlike its relatives")
    assert text.endswith(ending)


def test_the_methods_name_both_trees_and_a_lone_discovery_among_several_values_is_doubted():
    study = run_study(simulate(90, seed=0, hyperedges=300), ["ko-jaccard"], resamples=0, by="habitat")
    assert "and the larger p was kept" in contrast.build(study).methods[0]
    summary = study.tables["contrast_summary"]
    assert summary["tested"].sum() > 2
    for discoveries, is_doubted in (1, True), (30, False):
        summary[["discoveries", "module_discoveries"]] = discoveries, 0
        assert any("may be chance" in finding.text for finding in contrast.build(study).findings) == is_doubted


def test_organisms_without_kos_are_not_called_genomes():
    cohort = simulate(40, seed=0, hyperedges=200)
    cohort = replace(Cohort.from_arrays(cohort.hypergraph_arrays()), taxonomy=cohort.taxonomy)
    outline = build_outline(run_study(cohort, ["boh-jaccard"], resamples=0))
    texts = {shown.section.id: [finding.text for finding in shown.content.findings] for shown in outline.shown}
    assert texts["groups"][0].startswith("By their boh-jaccard distances, the organisms fall")
    assert "compare" in texts
    assert any("Genomes and modules" in titles for titles in outline.left_out.values())
