"""Links to a view, and the files that a reader takes away."""

import pytest
from lxml import etree

from tests.report.browser import choose, chosen, download, downloaded_table, drawn, svg_texts

SEARCH = "#search input"


@pytest.fixture(scope="module")
def page(opened, study):
    with opened(study) as page:
        yield page


def view(page):
    organism = page.locator("#organism h3").all_text_contents()[:1]
    return chosen(page, "level"), chosen(page, "method"), page.input_value("#cluster"), organism


def test_the_address_holds_the_view_and_back_undoes_each_choice(page, study):
    views = [view(page)]
    other = next(method for method in study.featured if method != chosen(page, "method"))
    for step in (
        lambda: choose(page, level="C2"),
        lambda: choose(page, method=other),
        lambda: page.select_option("#cluster", "3"),
        lambda: page.locator(SEARCH).press_sequentially("sim42"),
    ):
        step()
        views.append(view(page))
    assert views[-1] == ("C2", other, "3", ["Fictibacter number 42 [sim42]"])
    section = page.inner_text("nav [aria-current]")
    page.reload()
    drawn(page)
    assert view(page) == views[-1]
    assert page.inner_text("nav [aria-current]") == section != "Findings"
    for earlier in reversed(views[:-1]):
        page.go_back()
        assert view(page) == earlier
    page.go_forward()
    assert view(page) == views[1]


def test_what_an_address_asks_for_in_vain_falls_back_to_the_default(page, study):
    page.goto(page.url.split("#")[0] + "#markers?level=C2&cluster=999&method=gone&organism=nobody")
    level, method, cluster, organism = view(page)
    assert (level, cluster, organism) == ("C2", "1", [])
    assert method in study.featured
    assert page.inner_text("nav [aria-current]") == "Markers"


def test_choices_work_in_the_sandbox_that_a_served_report_is_put_in(page):
    served = page.context.browser.new_page()
    body = page.evaluate("location.pathname")
    headers = {"Content-Type": "text/html", "Content-Security-Policy": "sandbox allow-scripts allow-downloads"}
    served.route("**/*", lambda route: route.fulfill(path=body, headers=headers))
    served.goto("http://127.0.0.1/report.html?signature=1")
    served.locator("[data-choice=level][value=C2]").click()
    served.wait_for_url("**/report.html?signature=1#*level=C2")
    served.close()


def test_neighbours_download_with_their_names_and_whose_they_are(page, study):
    choose(page, method="jaccard-kernel")
    page.fill(SEARCH, "sim50")
    name, table = downloaded_table(page.locator("#organism"))
    expected = study.results["jaccard-kernel"]["neighbours"].query("organism == 'sim50'")
    assert name == "neighbours-sim50-jaccard-kernel.tsv"
    assert list(table.Neighbour) == list(expected.neighbour)
    assert list(table["Neighbour name"]) == [study.cohort.names[organism] for organism in expected.neighbour]
    assert list(table.Distance.astype(float)) == pytest.approx(list(expected.distance), rel=1e-5)
    context = table[["Neighbour of", "Neighbour of (name)", "Method", "Data"]].drop_duplicates()
    assert context.to_numpy().tolist() == [["sim50", "Escherichia coli K-12 MG1655", "jaccard-kernel", "simulated"]]


def test_members_download_with_their_cluster(page, study):
    choose(page, level="C2", method="jaccard-kernel")
    page.select_option("#cluster", "2")
    page.get_by_text("The organisms in this cluster").click()
    name, table = downloaded_table(page.locator("#members"))
    assert name == "members-jaccard-kernel-C2-2.tsv"
    assert list(table.Organism) == list(study.at("jaccard-kernel", "clusters", "C2").query("cluster == 2").organism)
    assert set(table.Cluster) == {"2"} and set(table.Level) == {"C2"} and all(table["Organism name"])


def test_the_leaderboard_and_the_findings_download_with_deviations_and_ties(page, study):
    board = downloaded_table(page.locator("[data-listing=leaderboard]"))[1].set_index("Method")
    findings = downloaded_table(page.locator("#findings"))[1].set_index("Level")
    assert list(findings.index) == study.scored_levels
    assert any(findings["Can't be told apart from"])
    for level, finding in findings.iterrows():
        expected = study.scores[study.scores.level == level].set_index("method").homogeneity_sd
        assert list(board[f"{level} SD"].astype(float)) == pytest.approx(list(expected[board.index]), abs=1e-6)
        assert finding["Homogeneity SD"] == board.loc[finding["Best method"], f"{level} SD"]
        assert board.loc[finding["Best method"], f"{level} standing"] == "best"
        tied = board.index[board[f"{level} standing"] == "tied with the best"]
        assert set(finding["Can't be told apart from"].replace(",", "").split()) == set(tied)
    text = download(page.locator("#findings"), "as text")[1].read_text()
    assert "These data are simulated" in text and "follows the taxonomy best" in text and "bin.9" in text


def test_a_saved_map_has_its_title_its_legend_and_the_chosen_organism(page, study):
    choose(page, level="C2", method="jaccard-kernel")
    page.fill(SEARCH, "sim50")
    name, path = download(page.locator("#umap"), "Save SVG")
    texts = set(svg_texts(path.read_bytes()))
    assert name == "umap-jaccard-kernel-C2.svg"
    assert "jaccard-kernel: UMAP of 90 organisms, coloured by C2 (simulated data)" in texts
    assert {"Escherichia coli K-12 MG1655 [sim50]", "Your genomes", *study.cohort.taxonomy.C2.dropna()} <= texts


def test_a_chart_that_borrows_its_neighbours_legend_is_saved_with_a_whole_one(page, study):
    choose(page, level="strain")
    chart = page.locator("[data-charts=organism_sizes]")
    assert chart.locator(".legend").count() == 0
    saved = etree.parse(download(chart, "Save SVG")[1])
    assert len(saved.xpath("//*[@class='legendtext']")) == 20
    assert all(float(bar.get("height")) == 0 for bar in saved.xpath("//*[@class='scrollbar']"))
    [legend] = saved.xpath("//*[@class='legend']/*[@class='bg']")
    assert float(legend.get("height")) < float(saved.getroot().get("height")) - 56
