"""Which sections a study gets, and what they say."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from lxml import html

from hypertaxa import run_study
from hypertaxa.cohort import Cohort
from hypertaxa.errors import listed
from hypertaxa.kegg.reference_map import MAP_RULE
from hypertaxa.report.neighbourhoods import true_neighbour_counts
from hypertaxa.report.outline import build_outline, find_sections
from hypertaxa.report.page import render_page
from hypertaxa.report.sections import markers, tree, umap
from hypertaxa.wording import without_folders


def parsed(study):
    return html.fromstring(render_page(study, build_outline(study)))


def text_of(page, path):
    return " ".join(page.xpath(path)[0].text_content().split())


def test_a_profile_opens_with_the_organisms_and_a_study_with_the_methods(study, gene_study):
    of_study, of_profile = ([shown.section.id for shown in build_outline(each).shown] for each in (study, gene_study))
    assert of_study.index("leaderboard") < of_study.index("umap")
    assert of_profile[0] == "findings"
    assert of_profile[-5:] == ["leaderboard", "curves", "agreement", "left-out", "provenance"]
    page = parsed(gene_study)
    assert "homogeneity" not in text_of(page, "//*[@id='findings']")
    assert "follows the taxonomy best" in text_of(page, "//*[@id='leaderboard']")


def test_no_two_sections_share_a_name(study):
    ids = [section.id for section, _ in find_sections()]
    contents = [shown.content for shown in build_outline(study).shown]
    charts = [name for content in contents for name in content.charts]
    listings = [name for content in contents for name in content.listings]
    for names in ids, charts, listings, parsed(study).xpath("//@id"):
        assert len(set(names)) == len(names)


def test_a_section_that_is_left_out_says_why(gene_study, monkeypatch):
    monkeypatch.setattr(tree, "MOST_LEAVES", 39)
    page = parsed(gene_study)
    told = text_of(page, "//*[@id='left-out']")
    assert re.search(r"Tree ?A tree of more than 39 organisms", told)
    assert re.search(r"How sure is the ranking\? ?Error bars take subsamples", told)
    assert not page.xpath("//section[@id='tree' or @id='certainty']")


def test_the_methods_paragraph_says_where_the_data_came_from_and_what_was_done(study):
    origin = replace(study.cohort.origin, source="kegg, bins", rule=MAP_RULE, kegg_date="2026-03-01", simulated=False)
    paragraph = text_of(parsed(replace(study, cohort=replace(study.cohort, origin=origin))), "//*[@class='paragraph']")
    classes = study.at("boh-jaccard", "scores", "C2").n_classes.item()
    for told in (
        "7 genomes of our own, and 83 reference organisms from KEGG",
        "retrieved on 2026-03-01",
        "(01100), each with only the main compounds",
        "mean and standard deviation over 6 random subsamples of 80%",
        f"{max(classes - 2, 2)} to {classes + 2} at C2",
        "2 to 20 for all organisms",
        "C2 is roughly the kingdom",
        "weighted by the number of organisms",
    ):
        assert told in paragraph


def test_a_command_in_a_sentence_is_set_as_code_and_markup_stays_text(study):
    origin = replace(study.cohort.origin, notes=("Run `a <b>` again.",))
    [note] = parsed(replace(study, cohort=replace(study.cohort, origin=origin))).xpath("//*[@id='findings']//li[code]")
    assert note.text_content() == "Run a <b> again."


def test_a_note_that_names_many_genomes_is_short_in_the_findings_and_whole_further_down(study):
    note = f"Not in the tree: {listed([f'bin.{number}' for number in range(90)], 50)}."
    page = parsed(replace(study, cohort=replace(study.cohort, origin=replace(study.cohort.origin, notes=(note,)))))
    assert "tree: bin.0, bin.1, bin.2, bin.3, …, bin.49 and 40 more." in text_of(page, "//*[@id='findings']")
    assert note in text_of(page, "//*[@id='cohort']")


def test_neighbours_that_share_nothing_do_not_count_but_a_tie_among_near_ones_does():
    sets = {f"twin{number:02}": [("a", "b"), ("b", "c")] for number in range(12)}
    sets |= {"cousin": [("a", "b")], "alone": [("p", "q")], "one": [("x", "y")], "other": [("x", "y"), ("y", "z")]}
    study = run_study(Cohort.from_sets(sets), ["boh-jaccard"], resamples=0)
    counts = dict(zip(study.cohort.organisms, true_neighbour_counts(study, "boh-jaccard"), strict=True))
    assert [counts[organism] for organism in ("twin00", "cousin", "one", "alone")] == [10, 10, 1, 0]
    assert umap.build(study).how.endswith("that holds for alone.")


def test_markers_that_are_bare_ids_come_with_how_to_get_names(gene_study):
    cohort = gene_study.cohort
    bare = replace(cohort, kos=tuple(ko.removeprefix("sim:") for ko in cohort.kos))
    assert "hypertaxa refresh" in markers.build(replace(gene_study, cohort=bare)).variables["how_to_get_names"]
    assert markers.build(gene_study).variables["how_to_get_names"] == ""


def test_the_manual_names_every_table(study, gene_study):
    manual = (Path(__file__).parents[2] / "docs/report.md").read_text("utf-8")
    assert [table for table in {*study.tables, *gene_study.tables} if f"`{table}`" not in manual] == []


def test_a_link_into_the_middle_of_a_simulated_report_shows_that_it_is_simulated(study, hostile_study):
    assert "Simulated data" in text_of(parsed(study), "//*[@class='bar']")
    assert "Simulated" not in text_of(parsed(hostile_study), "//*[@class='bar']")


def test_the_page_shows_no_folder(study):
    inputs = {"/home/ann/bins/bin.1.tsv": "0" * 64}
    text = text_of(parsed(replace(study, provenance={**study.provenance, "inputs": inputs})), "//main")
    assert "empty: bin.9." in text and "bin.1.tsv" in text
    assert "/ann" not in text and "my genomes" not in text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/data/a.tsv, /data/my bins/b.tsv and 3 more", "a.tsv, b.tsv and 3 more"),
        ("/data/a.tsv and /data/b.tsv have no KO.", "a.tsv and b.tsv have no KO."),
        ("'~/bins/' is empty", "'bins/' is empty"),
        ("s3://key:secret@bucket/week/cohort.parquet", "cohort.parquet"),
        ("C:\\Users\\Ann Lee\\kos.tsv", "kos.tsv"),
        ("bins/a.tsv has 3/4 and/or 1 / 2 of them", "bins/a.tsv has 3/4 and/or 1 / 2 of them"),
    ],
)
def test_only_the_folders_of_a_path_are_cut(text, expected):
    assert without_folders(text) == expected


def test_the_report_loads_no_slow_library():
    program = "import sys, hypertaxa.report.outline as o; o.find_sections(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "hypertaxa.report.sections.umap" in loaded
    assert not {"matplotlib", "plotly", "sklearn", "scipy.stats", "torch"} & set(loaded)
