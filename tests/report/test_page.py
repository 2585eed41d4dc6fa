"""What the report shows in headless Chromium. Every test also fails on a console error or a request."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hypertaxa.analysis.changes import compare_studies
from hypertaxa.methods import distances
from hypertaxa.report import outline
from hypertaxa.report.listing import Column
from hypertaxa.report.page import render_page
from hypertaxa.report.section import table_section
from hypertaxa.report.sections import markers
from tests.report.browser import centre_of_point, choose, chosen, column, downloaded_table, drawn

SEARCH = "#search input"


@pytest.fixture(scope="module")
def page(opened, study):
    with opened(study) as page:
        yield page


def traces(page, charts, field):
    script = f"plot => plot.data.map((trace) => [trace.name, trace.{field}])"
    return dict(page.eval_on_selector(f"[data-charts={charts}] .plot", script))


def test_it_opens_on_a_view_that_has_every_organism_in_a_cluster(page, study):
    assert chosen(page, "level") not in study.scored_levels
    clusters = page.locator("[data-listing=clusters]")
    assert sum(map(int, column(clusters, "Organisms"))) == 90
    assert sum(map(int, column(clusters, "Your genomes"))) == 7


def test_the_findings_say_what_the_reader_must_know(page, study):
    findings = page.locator("#findings")
    scores = study.stacked("scores").dropna(subset="homogeneity")
    best = scores.sort_values("homogeneity_mean", kind="stable").groupby("level").last()
    assert column(findings, "Homogeneity") == [
        f"{s.homogeneity_mean:.3f} ± {s.homogeneity_sd:.3f}" for s in best.itertuples()
    ]
    for told in (
        "These data are simulated",
        "bin.9",
        "strain is not scored",
        "the same matrix",
        "told apart from",
        "The number of hyperedges alone gives",
        "C1 is roughly the domain",
    ):
        assert told in findings.inner_text()
    assert set(column(findings, "Best method")) <= set(page.locator("[data-choice=method]").all_text_contents())
    assert "hypertaxa demo --seed 0" in page.inner_text("#provenance")


def test_every_section_with_a_figure_draws_it_and_says_how_to_read_it(page):
    with_figures = page.locator("section:has(figure)").all()
    assert len(with_figures) >= 9
    for section in with_figures:
        assert section.locator(".plot .trace, .plot .hm").count()
        assert section.locator(".how:visible").count()


def test_the_leaderboard_sorts_both_ways_and_gives_deviations_as_exactly_as_scores(page):
    board = page.locator("[data-listing=leaderboard]")
    board.get_by_role("button", name="Method").click()
    assert column(board, "Method") == ["boh-jaccard", "boh-manhattan", "jaccard-kernel", "size-only"]
    for descending in (True, False):
        board.get_by_role("button", name="C2").click()
        scores = [float(cell[:5]) for cell in column(board, "C2")]
        assert scores == sorted(scores, reverse=descending) and scores[0] != scores[-1]
    assert all(re.fullmatch(r"\d\.\d{3} ± \d\.\d{3}", cell) for cell in column(board, "C2"))
    board.get_by_role("button", name="Time").click()
    assert column(board, "Time (s)")[-1] == "–"


def test_figures_and_tables_follow_the_level_and_the_method(page, study):
    for method, level in zip(study.featured, ("C1", "C2"), strict=False):
        choose(page, level=level, method=method)
        assert page.inner_text("#umap figcaption span") == f"{method}: UMAP of 90 organisms, coloured by {level}"
        on_map = traces(page, "umap", "marker?.color")
        assert set(on_map) - {"No class", "Your genomes"} == set(study.cohort.taxonomy[level].dropna())
        assert traces(page, "composition", "marker?.color").items() <= on_map.items()
        purity = study.at(method, "purity", level)
        assert column(page.locator("[data-listing=clusters]"), "Stability") == [f"{s:.3f}" for s in purity.stability]
        assert page.input_value("#cluster") == "1"
        page.select_option("#cluster", "2")
        first = study.at(method, "markers", level).query("cluster == 2")
        assert column(page.locator("#marker-table"), "Reaction")[: len(first)] == [
            f"turns {e}" for e in first.hyperedge
        ]
        members = study.at(method, "clusters", level).query("cluster == 2").organism
        assert {name[-6:-1] for name in column(page.locator("#members"), "Organism")} <= set(members)
    assert "lie apart" in page.inner_text("#cohort")
    choose(page, level="strain")
    assert "clusters of all organisms" in page.inner_text("#clusters figcaption")
    choose(page, level="all")
    assert "lie apart" not in page.inner_text("#cohort")


def test_a_marker_names_its_kos_and_the_full_list_downloads(page, study):
    choose(page, level="C2", method=study.featured[0])
    page.select_option("#cluster", "3")
    table = page.locator("#marker-table")
    kos = table.locator(".list").first
    assert kos.inner_text().split("\n") == ["K00001 adh; alcohol dehydrogenase", "K00002", "and 1 more"]
    kos.get_by_role("button").click()
    assert kos.inner_text().endswith("K00002\nK00003")
    _, saved = downloaded_table(table)
    assert set(saved["KOs behind it"]) == {"K00001 adh; alcohol dehydrogenase; K00002; K00003"}
    expected = study.at(study.featured[0], "all_markers", "C2").query("cluster == 3")
    assert len(saved) == len(expected) > 15
    shares = saved.set_index("Reaction").loc[[f"turns {edge}" for edge in expected.hyperedge], ["Inside", "Outside"]]
    np.testing.assert_allclose(shares.astype(float), expected[["inside", "outside"]], atol=5.1e-4)
    table.get_by_label("Filter").fill("RARER glyco")
    assert set(column(table, "In the cluster")) == {"Rarer"}
    assert len(downloaded_table(table)[1]) == (expected.inside < expected.outside).sum()


def test_search_gives_the_nearest_neighbours(page, study):
    choose(page, method="jaccard-kernel")
    page.fill(SEARCH, "  NUMBER 42")
    nearest = distances(study.cohort, "jaccard-kernel")["sim42"].drop("sim42").sort_values(kind="stable")[:10]
    assert [name[-6:-1] for name in column(page.locator("#organism"), "Neighbour")] == list(nearest.index)
    pin = page.locator("#umap .pin")
    assert "Fictibacter number 42" in pin.inner_text()
    box = pin.bounding_box()
    foot = box["x"] + (box["width"] if "leftward" in pin.get_attribute("class") else 0)
    point = centre_of_point(page.locator("#umap"), study.cohort.organisms.index("sim42"))
    assert point == pytest.approx([foot, box["y"] + box["height"] + 22], abs=2)
    page.locator("#organism td button").first.click()
    assert nearest.index[0] in page.locator("#organism h3").first.inner_text()
    page.fill(SEARCH, "no such thing")
    assert page.inner_text("#search [role=status]") == "No organism matches."
    assert page.inner_text("#organism") == ""


@pytest.mark.parametrize(
    ("typed", "organism"),
    [
        ("E. coli", "sim50"),
        ("coli K12", "sim50"),
        ("C. coli", "sim20"),
        ("Escherichia coli K-12 MG1655 [sim50]", "sim50"),
        ("★ Fictibacter number 03 [sim03]", "sim03"),
        ("Escherichia co…MG1655 [sim50]", "sim50"),
    ],
)
def test_search_finds_a_name_as_people_write_it(page, typed, organism):
    page.fill(SEARCH, typed)
    assert page.locator("#organism h3").first.inner_text().endswith(f"[{organism}]")


def test_every_match_can_be_reached(page):
    page.fill(SEARCH, "fictibacter")
    page.get_by_role("button", name="and 80 more").click()
    matches = page.locator("#search .matches button")
    assert matches.count() == 88
    assert page.locator(":focus").inner_text() == matches.nth(8).inner_text()
    matches.last.click()
    assert "[sim90]" in page.inner_text("#organism h3")


def test_own_genomes_are_placed_only_where_the_support_allows(page, study):
    yours = page.locator("#your-genomes")
    assert [name[0] for name in column(yours, "Genome")] == ["★"] * 7
    assert "★" not in "".join(column(yours, "Nearest reference organism"))
    placed = study.tables["placement"].query("predicted != ''").groupby("organism").predicted.agg(" › ".join)
    assert len(placed) and column(yours, "Placed in") == [placed.get(own, "–") for own in study.cohort.origin.marked]
    assert column(yours, "Placed in")[0] == column(yours, "Nearest reference organism")[0] == "–"
    assert column(yours, "Not placed")[0] == "at C1: too few genes"
    assert "sim01 can't be placed" in page.inner_text("#findings")


def test_a_genome_that_is_as_far_from_all_has_no_nearest_neighbour(page):
    choose(page, method="jaccard-kernel")
    page.fill(SEARCH, "sim01")
    assert "1 hyperedge ·" in page.inner_text("#organism")
    assert "No organism is nearest" in page.inner_text("#organism")
    assert page.locator("#organism table").count() == 0
    labels = page.locator("#umap .annotation-text").all_text_contents()
    assert [label for label in labels if label.endswith("(?)")] == ["★ Fictibacter number 01 [sim01] (?)"]
    page.fill(SEARCH, "sim02")
    assert page.locator("#organism table").count() == 2


@pytest.mark.parametrize("charts", ["umap", "tree"])
def test_own_genomes_have_a_ring(page, charts):
    assert traces(page, charts, "customdata")["Your genomes"] == list(range(7))


def test_own_genomes_have_a_bar_beside_their_rows_of_the_heat_map(page):
    assert sorted(traces(page, "heat_map", "y")["Your genomes"]) == [row + 0.5 for row in range(83, 90)]


def test_users_text_stays_text(opened, hostile_study):
    with opened(hostile_study) as page:
        for organism in ("__proto__", "nan", '"q"', "大腸菌", hostile_study.cohort.origin.source):
            page.fill(SEARCH, organism)
            assert organism in page.locator("#organism h3").first.text_content()
        choose(page, level=hostile_study.levels[0])
        page.go_back()
        page.go_forward()
        drawn(page)
        assert hostile_study.cohort.origin.source in page.text_content("#organism h3")
        assert "<a href='x'>link</a> [nan]" in page.text_content("#tree")
        assert "<b>bold</b>" in page.text_content("#umap .legend")
        page.evaluate("Plotly.Fx.hover(document.querySelector('#umap .plot'), [{curveNumber: 0, pointNumber: 0}])")
        assert "<b>bold</b>" in page.text_content("#umap .hoverlayer")
        assert downloaded_table(page.locator("#your-genomes"))[1].Genome.tolist() == ["'=1+1"]
        assert page.evaluate("window.attacked") is None
        assert page.locator("main img, main svg a").count() == 0


@pytest.mark.parametrize("tiny_study", ["small classes", "disjoint"], indirect=True)
def test_a_tiny_study_reads_well(opened, tiny_study):
    with opened(tiny_study) as page:
        text = page.inner_text("main")
        assert f"divides the {len(tiny_study.cohort)} organisms into" in text
        assert ("not scored" if tiny_study.levels else "There is no taxonomy") in text
        assert not re.findall(
            r"\b(?:NaN|nan|undefined|null|None|NA)\b|(?<![\d,.])1 (?:hyperedge|cluster|organism)s", text
        )
        assert all(organism in page.text_content("#tree") for organism in tiny_study.cohort.organisms)
        assert page.locator("#training, #your-genomes").count() == 0
        if not tiny_study.cohort.has_kos:
            assert "every pair of organisms is equally far apart" in page.inner_text("#left-out")
        assert ("clusters and scores mean nothing" in page.inner_text("#findings")) != tiny_study.cohort.has_kos
        if tiny_study.levels:
            choose(page, level=tiny_study.levels[-1])
            assert "of all organisms" in page.inner_text("#clusters figcaption")


def test_a_cohort_of_kos_with_a_matrix_of_ones_own_reads_well_in_an_abridged_page(opened, gene_study, monkeypatch):
    monkeypatch.setattr(markers, "MOST_ROWS", 600)
    whole = len(render_page(gene_study, outline.build_outline(gene_study)))
    monkeypatch.setattr("hypertaxa.report.page.MOST_BYTES", whole)
    with opened(gene_study) as page:
        assert Path(page.url.removeprefix("file://")).stat().st_size < whole
        page.fill(SEARCH, "sim05")
        assert len(column(page.locator("#organism"), "Neighbour")) == 7
        assert "holds the nearest 7. The table neighbours of results.duckdb has 10" in page.inner_text("#organism")
        assert chosen(page, "level") == "groups"
        assert "hyperedge" not in page.text_content("main").lower()
        assert "KOs per organism" in page.inner_text("#cohort")
        assert "Your methods" in page.inner_text("#curves")
        assert page.locator("#leaderboard [title='Distances that you gave']").first.inner_text() == "mine"
        choose(page, method="mine")
        every = gene_study.at("mine", "all_markers", "all").query("cluster == 1")
        _, saved = downloaded_table(page.locator("#marker-table"))
        assert f"the strongest {len(saved)} of this cluster's {len(every):,} markers" in page.inner_text("#markers")
        differences = (every.inside - every.outside).abs().set_axis(every.hyperedge.astype(str))
        assert differences[saved.KO].min() >= differences.drop(saved.KO).max()


def test_a_new_table_needs_one_line_and_what_changed_comes_before_the_cohort(opened, study, monkeypatch):
    added = table_section("growth", "Growth", "How fast each grows.")
    absent = table_section("colour", "Colour", "")
    share = table_section("share", "Share", "", columns=[Column("share", "Share", "share")])
    found = outline.find_sections() + [(section, Path("none.py")) for section in (added, absent, share)]
    monkeypatch.setattr(outline, "find_sections", lambda: found)
    growth = pd.DataFrame({"organism": ["sim50"], "doubling_hours": [0.33], "motile": [False], "tiny": [1e-60]})
    scores = study.results["boh-jaccard"]["scores"]
    earlier = study.results | {"boh-jaccard": study.results["boh-jaccard"] | {"scores": scores.assign(homogeneity=0.5)}}
    cohort = replace(
        study.cohort, taxonomy=study.cohort.taxonomy.assign(C1=study.cohort.taxonomy.C1.replace({None: "Old"}))
    )
    changes = compare_studies(replace(study, results=earlier, cohort=cohort), study)
    overall = {**study.overall, **changes, "growth": growth, "share": pd.DataFrame({"share": [0, 0.002, 0.998, 1]})}
    with opened(replace(study, overall=overall, left_out={**study.left_out, "colour": "Nobody looked."})) as page:
        assert page.locator("#growth th").all_text_contents() == ["Organism", "Doubling hours", "Motile", "Tiny"]
        assert page.locator("#growth td").all_text_contents()[:3] == [
            "Escherichia coli K-12 MG1655 [sim50]",
            "0.330",
            "no",
        ]
        assert downloaded_table(page.locator("#growth"))[1].Tiny.tolist() == ["1e-60"]
        assert column(page.locator("#share"), "Share") == ["0%", "<1%", ">99%", "100%"]
        assert "Colour\nNobody looked." in page.inner_text("#left-out")
        assert page.locator("#changes:has(+ #cohort) li").all_text_contents() == list(
            changes["change_summary"].sentence
        )
        assert column(page.locator("[data-listing=changed_scores]"), "Before")[0] == "0.500"
        assert column(page.locator("[data-listing=changed_organisms]"), "Class before") == ["Old"] * 7
