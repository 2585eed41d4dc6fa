"""The report in headless Chromium. Every test also fails on a console error or a request."""

import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from hypertaxa.methods import distances
from hypertaxa.report.page import report_page

CENTRE_OF_POINT = """(section, row) => {
  const points = [...section.querySelectorAll(".cartesianlayer .point")];
  const box = points.find((point) => point.__data__.data === row).getBoundingClientRect();
  return [box.x + box.width / 2, box.y + box.height / 2];
}"""


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")

    @contextmanager
    def open_report(study):
        path = tmp_path_factory.mktemp("page") / "report.html"
        path.write_bytes(report_page(study)["report.html"])
        page, faults = browser.new_page(offline=True), []
        page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda r: r.url.startswith((path.as_uri(), "data:", "blob:")) or faults.append(r.url))
        page.goto(path.as_uri())
        assert faults == []
        drawn(page)
        yield page
        page.close()
        assert faults == []

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield open_report
        browser.close()


@pytest.fixture(scope="module")
def page(opened, study):
    with opened(study) as page:
        yield page


def drawn(page):
    page.wait_for_selector("body[aria-busy=false]")


def choose(page, **choices):
    for what, value in choices.items():
        page.locator(f"[data-choice={what}]").get_by_text(value, exact=True).click()
    drawn(page)


def column(table, heading):
    position = table.locator("th").all_text_contents().index(heading) + 1
    return table.locator(f"td:nth-child({position})").all_text_contents()


def legend_colours(page, charts):
    traces = page.eval_on_selector(
        f"[data-charts={charts}] .js-plotly-plot", "p => p.data.map(t => [t.name, t.marker?.color])"
    )
    return dict(traces)


def test_the_findings_say_what_the_reader_must_know(page, study):
    findings = page.locator("#findings")
    best = study.stacked("scores").dropna(subset="homogeneity").groupby("level").homogeneity_mean.max()
    assert [cell[:5] for cell in column(findings, "Homogeneity")] == [f"{score:.3f}" for score in best]
    for told in ("These data are simulated", "bin.9", "strain is not scored", "the same matrix", "told apart from"):
        assert told in findings.inner_text()
    assert "hypertaxa demo --seed 0" in page.inner_text("#provenance")


def test_every_section_with_a_figure_draws_it_and_says_how_to_read_it(page):
    for section in (
        "cohort",
        "leaderboard",
        "curves",
        "clusters",
        "umap",
        "distances",
        "tree",
        "agreement",
        "training",
    ):
        assert page.locator(f"#{section} .js-plotly-plot .trace, #{section} .js-plotly-plot .hm").count()
        assert page.locator(f"#{section} .how:visible").count()


def test_the_leaderboard_sorts_both_ways(page):
    board = page.locator("[data-listing=leaderboard]")
    board.get_by_role("button", name="Method").click()
    assert column(board, "Method") == ["boh-jaccard", "boh-manhattan", "jaccard-kernel", "size-only"]
    for descending in (True, False):
        board.get_by_role("button", name="C2").click()
        scores = [float(cell[:5]) for cell in column(board, "C2")]
        assert scores == sorted(scores, reverse=descending) and scores[0] != scores[-1]
    board.get_by_role("button", name="Time").click()
    assert column(board, "Time (s)")[-1] == "–"


def test_figures_and_tables_follow_the_level_and_the_method(page, study):
    for method, level in zip(study.featured, ("C1", "C2"), strict=True):
        choose(page, level=level, method=method)
        assert page.inner_text("#umap figcaption") == f"{method} at level {level}"
        on_map, in_clusters = legend_colours(page, "umap"), legend_colours(page, "composition")
        assert set(on_map) - {"", "Your genomes"} == set(study.cohort.taxonomy[level])
        assert in_clusters.items() <= on_map.items()
        purity = study.at(method, "purity", level)
        assert column(page.locator("[data-listing=clusters]"), "Stability") == [f"{s:.3f}" for s in purity.stability]
        page.select_option("#cluster", "2")
        markers = study.at(method, "markers", level).query("cluster == 2")
        assert column(page.locator("[data-listing=markers]"), "Reaction") == [f"turns {e}" for e in markers.hyperedge]
        members = study.at(method, "clusters", level).query("cluster == 2").organism
        assert {name[-6:-1] for name in column(page.locator("#members"), "Organism")} <= set(members)
    choose(page, level="strain")
    assert "clusters of all organisms" in page.inner_text("#clusters figcaption")


def test_search_gives_the_nearest_neighbours(page, study):
    choose(page, method="jaccard-kernel")
    page.fill("#query", "  NUMBER 42")
    nearest = distances(study.cohort, "jaccard-kernel")["sim42"].drop("sim42").sort_values(kind="stable")[:10]
    assert [name[-6:-1] for name in column(page.locator("#organism"), "Neighbour")] == list(nearest.index)
    assert "Fictibacter number 42" in page.inner_text("#pin")
    point = page.locator("#umap").evaluate(CENTRE_OF_POINT, study.cohort.organisms.index("sim42"))
    pin = page.locator("#pin").bounding_box()
    assert point == pytest.approx([pin["x"], pin["y"] + pin["height"] + 22], abs=2)
    page.locator("#organism td button").first.click()
    assert nearest.index[0] in page.locator("#organism h3").first.inner_text()
    page.fill("#query", "no such thing")
    assert (page.inner_text("#matches"), page.inner_text("#organism")) == ("No organism matches.", "")


def test_the_users_genomes_are_marked_and_set_beside_the_reference(page):
    yours = page.locator("#your-genomes")
    assert [name[0] for name in column(yours, "Genome")] == ["★"] * 7
    assert "★" not in "".join(column(yours, "Nearest reference organism"))
    ringed = page.eval_on_selector(
        "#umap .js-plotly-plot", "p => p.data.find(t => t.name == 'Your genomes').customdata"
    )
    assert ringed == list(range(7))
    yours.locator("td button").first.click()
    assert "Among the reference organisms" in page.inner_text("#organism")


def test_users_text_stays_text(opened, hostile_study):
    with opened(hostile_study) as page:
        for organism in ("__proto__", "nan", hostile_study.cohort.origin.source):
            page.fill("#query", organism)
            assert organism in page.locator("#organism h3").first.text_content()
        assert "<a href='x'>link</a> [nan]" in page.text_content("#tree")
        assert "<b>bold</b>" in page.text_content("#umap .legend")
        page.evaluate(
            "Plotly.Fx.hover(document.querySelector('#umap .js-plotly-plot'), [{curveNumber: 0, pointNumber: 0}])"
        )
        assert "<b>bold</b>" in page.text_content("#umap .hoverlayer")
        with page.expect_download() as download:
            page.locator("#your-genomes").get_by_text("Download TSV").click()
        assert Path(download.value.path()).read_text().splitlines()[1].startswith("'=1+1\t3\t")
        assert page.evaluate("window.attacked") is None
        assert page.locator("main img, main svg a").count() == 0


def test_a_tiny_study_reads_well(opened, tiny_study):
    with opened(tiny_study) as page:
        text = page.inner_text("main")
        assert f"divides the {len(tiny_study.cohort)} organisms into" in text
        assert ("not scored" if tiny_study.levels else "There is no taxonomy") in text
        assert not re.findall(r"\b(?:NaN|nan|undefined|null|None|NA)\b", text)
        assert all(organism in page.text_content("#tree") for organism in tiny_study.cohort.organisms)
        assert page.locator("#agreement, #training, #your-genomes").count() == 0
        if tiny_study.levels:
            choose(page, level=tiny_study.levels[-1])
            assert "of all organisms" in page.inner_text("#clusters figcaption")
