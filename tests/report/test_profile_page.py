"""The figure, one genome and the comparison, in the files and in a browser. The cohorts are simulated."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lxml import etree

from hypertaxa import compare, run_study
from hypertaxa.cohort import Cohort
from hypertaxa.glossary import Glossary
from hypertaxa.phylogeny import Phylogeny
from hypertaxa.report.profile import figure, frame, genes
from hypertaxa.report.profile.columns import views
from hypertaxa.simulate import simulate
from tests.report.browser import boxes, column, download, downloaded_table, overlap, svg_texts

POINTS_PER_MM = 72 / 25.4
SCRIPT = "</script><script>window.attacked = 1</script>"
IMAGE = "<img src=x onerror='window.attacked = 1'>"


def profiled(cohort, **options):
    return run_study(cohort, ["hypertaxa-ko"], resamples=0, purpose="profile", **options)


@pytest.fixture(scope="module")
def few():
    """Its first module has nested alternatives, as KEGG's do."""
    cohort = simulate(24, seed=3, hyperedges=700)
    shares = cohort.ko_membership.mean(axis=0)
    a, b, c, d, e, f = np.array(cohort.kos)[np.argsort(abs(shares - 0.6))[:120:20]]
    modules = cohort.glossary.modules.copy()
    modules.iloc[0, modules.columns.get_loc("definition")] = f"({a},{b}+({c},{d})) (({e} {a}),sim:K99999) {f}-{b}"
    return profiled(replace(cohort, glossary=replace(cohort.glossary, modules=modules)), by="habitat")


@pytest.fixture(scope="module")
def many():
    """More genomes and more groups than the figure has room for, and a tree that lacks some."""
    cohort = simulate(400, seed=0, hyperedges=500)
    return profiled(replace(cohort, tree=cohort.tree.pruned(cohort.organisms[10:])), groups=60)


def cells(svg, colour):
    """The (x, y, height) of each cell, or each bar of a prediction, that has this colour. The key is left out."""
    paths = [path for path in etree.fromstring(svg).iter("{*}path") if path.get("shape-rendering")]
    outline = "".join(path.get("d") for path in paths if path.get("fill") == colour)
    found = np.array(re.findall(r"M([\d.]+) ([\d.]+)h[\d.]+v([\d.]+)", outline), float).reshape(-1, 3)
    return found[found[:, 0] >= frame.CELLS_LEFT]


def named_cells(svg, colour, study):
    """As (organism, module), by the labels that stand beside them."""
    texts = list(etree.fromstring(svg).iter("{*}text"))
    across = {text.text: float(text.get("x")) for text in texts if text.text in study.cohort.organisms}
    down = {text.text: float(text.get("y")) for text in texts if text.text.startswith("sim:M")}
    half = np.diff(sorted(across.values()))[0] / 2
    return {
        (
            min(across, key=lambda organism: abs(across[organism] - x - half)),
            min(down, key=lambda module: abs(down[module] - y - height)),
        )
        for x, y, height in cells(svg, colour)
    }


def pairs(rows):
    return set(zip(rows["organism"], rows["module"], strict=True))


def test_only_modules_that_were_seen_whole_are_drawn_whole_and_predictions_have_their_own_colour(few):
    svg = figure.build(few).drawings["modules-by-genome"]
    rows = few.tables["modules"]
    rows = rows[rows["module"].isin(svg_texts(svg))]
    assert (rows["steps_predicted"] > 0).sum() > 10
    assert named_cells(svg, frame.SHADES[-1], few) == pairs(rows[rows["steps_present"] == rows["steps"]])
    assert named_cells(svg, frame.PREDICTED, few) == pairs(rows[rows["steps_predicted"] > 0])
    assert not named_cells(svg, frame.SHADES[0], few) & pairs(rows[rows["steps_present"] > 0])
    assert [text for text in svg_texts(svg) if text in few.cohort.organisms] == few.cohort.tree.organisms


def test_every_file_fits_a_journals_page_in_legible_type(few, many):
    for study in few, many:
        for svg in figure.build(study).drawings.values():
            root = etree.fromstring(svg)
            assert float(root.get("width").removesuffix("pt")) <= 180 * POINTS_PER_MM
            assert float(root.get("height").removesuffix("pt")) <= 230 * POINTS_PER_MM + 0.5
            assert min(float(text.get("font-size")) for text in root.iter("{*}text")) >= 6
            assert svg_texts(svg)[0].endswith("(simulated data)")


def test_the_figure_says_what_it_merges_or_leaves_out(many):
    drawings = figure.build(many).drawings
    by_genome = " ".join(svg_texts(drawings["modules-by-genome"]))
    assert "A column is the mean of 1 or 2 neighbouring genomes" in by_genome
    assert "The phylogeny lacks the last 10 genomes" in by_genome
    assert "These are the 48 largest of 60" in " ".join(svg_texts(drawings["modules-by-group"]))


def test_each_tree_has_its_tips_in_the_order_of_the_columns(few, many):
    for view in views(few) + views(many):
        tips = [int(label) for label in view.tree.organisms] if view.tree else []
        assert tips in (sorted(tips), sorted(tips, reverse=True))
        assert len(set(tips)) == len(tips)


def test_the_page_draws_the_figure_of_the_files_and_keeps_the_readers_choices(few, opened):
    drawings = figure.build(few).drawings
    with opened(few, width=800) as page:
        section = page.locator("#figure")
        for view, stem in ("phylogeny", "modules-by-genome"), ("groups", "modules-by-group"):
            section.get_by_label("Columns").select_option(view)
            saved = download(section, "Save SVG")[1].read_bytes()
            assert svg_texts(saved) == svg_texts(drawings[stem])
            for colour in *frame.SHADES, frame.PREDICTED:
                np.testing.assert_allclose(cells(saved, colour), cells(drawings[stem], colour), atol=0.011)

            texts = boxes(section.locator("svg text"))
            (drawing,) = boxes(section.locator("svg"))
            assert max(text["right"] for text in texts) <= drawing["right"]
            # A line's box is higher than its letters.
            letters = [{**text, "top": text["top"] + 1, "bottom": text["bottom"] - 1} for text in texts]
            assert not any(overlap(one, other) for index, one in enumerate(letters) for other in letters[:index])
        assert page.evaluate("document.documentElement.scrollWidth") <= 800

        section.locator("summary").click()
        section.get_by_label("Simulated transport").check()
        section.get_by_label("Rows").select_option("all")
        page.reload()
        titles = section.locator("svg text").filter(has_text=re.compile(r"^Simulated \w+ \d"))
        titles.first.wait_for()
        assert titles.all_text_contents() == [f"Simulated transport {number}" for number in range(1, 10)]
        name, table = downloaded_table(section)
        assert name == "modules-groups.tsv"
        assert len(table) == 9 * len(few.tables["group_summary"])
        page.go_back()
        page.go_back()
        assert titles.count() > 9


def test_a_cell_names_its_genes_and_leads_to_its_genome(few, opened):
    svg = figure.build(few).drawings["modules-by-genome"]
    drawn_modules = [text for text in svg_texts(svg) if text.startswith("sim:M")]
    organism, module = min(named_cells(svg, frame.PREDICTED, few))
    rows = few.tables["modules"]
    row = rows[(rows["organism"] == organism) & (rows["module"] == module)].iloc[0]
    with opened(few) as page:
        label = page.locator("#figure svg text").get_by_text(module)
        label.scroll_into_view_if_needed()
        (down,) = boxes(label)
        (across,) = boxes(page.locator("#figure svg text").get_by_text(organism, exact=True))
        page.mouse.move(across["x"] + across["width"] / 2, down["y"] + down["height"] / 2)
        details = page.locator("#cell-details")
        text = details.inner_text()
        assert text.startswith(organism)
        assert f"{row['steps_present']} of {row['steps']} steps seen" in text
        assert re.findall(r"sim:K\d+", details.locator(".predicted").inner_text()) == row["predicted"].split()

        page.mouse.move(0, 0)
        page.locator("#figure svg").focus()
        for key in "ArrowDown", "ArrowDown", "ArrowRight":
            page.keyboard.press(key)
        assert drawn_modules[1] in details.inner_text()
        page.keyboard.press("Enter")
        assert page.url.endswith(f"#genome?genome={few.cohort.tree.organisms[1]}")
        assert page.evaluate("document.activeElement.textContent") == "One genome"


def test_the_page_counts_steps_and_compares_as_the_library_does(few, opened):
    modules = few.tables["modules"].astype({"organism": str, "module": str}).set_index(["organism", "module"])
    missing = few.tables["missing"]
    a, b, c = missing["organism"].value_counts().index[:3]
    with opened(few, f"#compare?a={a}&b={b}") as page:
        expected = compare(few.cohort, a, b).groupby("kind")
        _, shown = downloaded_table(page.locator("#compare-modules"))
        wanted = expected.get_group("module")
        assert (
            shown[["More complete in", "Module"]].to_numpy().tolist()
            == wanted[["only_in", "feature"]].to_numpy().tolist()
        )
        numbers = shown[["In A", "In B", "Chance of a mere gap"]].astype(float)
        np.testing.assert_allclose(numbers, wanted[["steps_a", "steps_b", "chance_missed"]], rtol=1e-4)
        name, shown = downloaded_table(page.locator("#compare-genes"))
        assert (
            shown[["Only in", "KO"]].to_numpy().tolist()
            == expected.get_group("ko")[["only_in", "feature"]].to_numpy().tolist()
        )
        assert name == f"compared_KOs-{a}-{b}.tsv"

        for organism in a, b, c:
            page.locator("#genome [data-picker] input").fill(organism)
            shown = downloaded_table(page.locator("#genome-modules"))[1].set_index("Module")
            assert sorted(shown.index) == sorted(modules.loc[organism].index)
            wanted = modules.loc[organism].loc[shown.index]
            numbers = shown[["Seen", "Predicted", "Chance that it is whole"]].astype(float)
            np.testing.assert_allclose(numbers, wanted[["steps_present", "steps_predicted", "chance_whole"]], atol=0.01)
            lacking = shown["KOs predicted"] + " " + shown["Other KOs lacking"]
            for texts, key in (
                (shown["KOs seen"], "present"),
                (shown["KOs predicted"], "predicted"),
                (lacking, "missing"),
            ):
                assert [set(text.split()) for text in texts] == [set(text.split()) for text in wanted[key]]

            shown = downloaded_table(page.locator("#genome-predicted"))[1].set_index("Predicted KO")
            wanted = missing[missing["organism"] == organism].set_index("ko")["probability"]
            assert set(shown["Genome"]) == {organism}
            np.testing.assert_allclose(shown["Chance"].astype(float).loc[wanted.index], wanted, atol=0.01)
            assert len(shown) == len(wanted)


def test_a_page_that_cannot_hold_all_genes_says_so(many, opened, monkeypatch):
    monkeypatch.setattr(genes, "MOST_BYTES", 25_000)
    held = {many.cohort.organisms[row] for row in genes.packed_genes(many)["held"]}
    assert set(many.tables["group_summary"]["typical"]) <= held
    absent = min(set(many.cohort.organisms) - held)
    with opened(many, f"#compare?a={absent}&genome={absent}") as page:
        assert f"holds {len(held)} genomes of the 400" in page.locator("#compare .how").first.inner_text()
        for facts in "#compare-facts", "#genome-facts":
            assert f"{absent} is not among them" in page.locator(facts).inner_text()
        assert page.locator("#compare-genes").is_hidden()


def test_users_text_stays_text(opened):
    ids = [SCRIPT, IMAGE, "=1+1", "__proto__", "大腸菌", "a&b?c=d", "nan", '"q"']
    cohort = Cohort.from_kos(
        {genome: ["K00001", f"K0001{row % 2}", f"K0002{row}"] for row, genome in enumerate(ids)},
        taxonomy=pd.DataFrame({"<i>rank</i>": [SCRIPT] * 4 + ["@SUM(1)"] * 4}, ids),
        metadata=pd.DataFrame({IMAGE: ["<b>bold</b>", "x=y"] * 4}, ids),
        glossary=Glossary.from_rows([("K00010", IMAGE, "")], [("M00001", SCRIPT, f"a; {IMAGE}", "K00001 K00010")]),
        tree=Phylogeny(np.array([-1] + [0] * 8, np.int32), np.zeros(9), ("", *ids)),
    )
    study = profiled(cohort, by=IMAGE)
    assert "a&b?c=d" in svg_texts(figure.build(study).drawings["modules-by-genome"])
    with opened(study) as page:
        page.locator("#contrast select").select_option("x=y")
        assert column(page.locator("[data-listing=contrast_module]"), "Name") == [SCRIPT]
        for view in views(study):
            page.get_by_label("Columns").select_option(view.key)
            page.locator("#figure svg").press("ArrowDown")
            assert SCRIPT in page.locator("#cell-details").inner_text()
        assert page.locator("main img, main script").count() == 0
        assert page.evaluate("window.attacked") is None


def test_a_users_column_called_group_is_told_from_the_groups_that_were_found(few):
    cohort = replace(few.cohort, metadata=few.cohort.metadata.rename(columns={"habitat": "group"}))
    drawings = figure.build(profiled(cohort, by="group")).drawings
    assert {"Group", "Your group"} <= set(svg_texts(drawings["modules-by-genome"]))
    assert "by your group" in svg_texts(drawings["modules-by-your-groups"])[0]
