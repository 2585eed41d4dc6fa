import base64
import io
import re
from itertools import combinations
from pathlib import PurePosixPath

import numpy as np
import pytest
from lxml import etree
from PIL import Image as Picture

from hypertaxa.report import report_files
from hypertaxa.report.chart import Axis, Bars, Chart, Image, Line
from hypertaxa.report.colours import GREY, INK, taxon_styles
from hypertaxa.report.labels import place_labels
from hypertaxa.report.lettering import text_width
from hypertaxa.report.svg import svg
from tests.report.browser import svg_texts


def figures(study):
    return {path: data for path, data in report_files(study).items() if path != "report.html"}


def places(data, attribute):
    """Where each text of a file stands."""
    return {node.text: float(node.get(attribute)) for node in etree.fromstring(data).iter("{*}text")}


def test_every_figure_is_a_file_that_says_it_is_simulated(study):
    written = figures(study)
    method = study.featured[0]
    level = study.scored_levels[-1]
    stems = {PurePosixPath(path).stem for path in written}
    assert stems >= {f"{kind}-{method}-{level}" for kind in ("composition", "umap")}
    assert stems >= {f"homogeneity-bags-{level}", f"homogeneity-kernels-{level}", f"ranking-{level}", "ranking-all"}
    assert stems >= {f"distances-{method}", f"tree-{method}", "agreement", "training-f1", "class-sizes"}
    assert all(any("simulated" in text.lower() for text in svg_texts(data)) for data in written.values())


def test_figures_keep_users_text_as_text_and_stay_in_their_folder(hostile_study):
    written = figures(hostile_study)
    assert {str(PurePosixPath(path).parent) for path in written} == {"figures"}
    texts = set(svg_texts(written["figures/tree-boh-jaccard.svg"]))
    assert {"$\\frac$ {{ 1 }} · <b>bold</b>", "★ =1+1 · <b>bold</b>", "大腸菌 · <b>bold</b>", "@SUM(1)"} <= texts
    assert figures(hostile_study) == written


def test_a_bar_reaches_from_the_tick_of_its_base_to_that_of_its_end():
    bars = Bars(np.array([0]), np.array([10]), np.array([30]), GREY, horizontal=True)
    data = svg(Chart("", "A bar\x00", [bars], Axis(limits=(0, 50)), Axis(ticks=())))
    left, width = map(
        float, re.search(rf'd="M([\d.]+) [\d.]+h([\d.]+)[^"]*" fill="{GREY.colour}"', data.decode()).groups()
    )
    ticks = places(data, "x")
    assert [left, left + width] == pytest.approx([ticks["10"], ticks["40"]], abs=0.1)


def test_a_log_axis_holds_its_line_and_nan_breaks_that():
    line = Line(np.arange(5.0), np.array([1, 0.1, np.nan, 0.01, 0.002]), INK, width=5)
    data = svg(Chart("", "", [line], Axis(ticks=()), Axis(log=True)))
    outline = re.search(r'd="([^"]+)"[^>]*stroke-width="3.00"', data.decode())[1]
    assert re.sub("[^ML]", "", outline) == "MLML"
    heights = [float(height) for height in re.findall(r" ([\d.]+)", outline)]
    ticks = places(data, "y")
    assert np.diff(heights[:3]) == pytest.approx([ticks["0.1"] - ticks["1"]] * 2, abs=0.2)
    assert heights[2] < heights[3] < ticks["0.001"]


def test_an_image_has_a_pixel_for_each_cell():
    image = Image(np.array([[0, 0.5], [np.nan, 9]]), (0, 1), "", "ab", ["#000000", "#C80000"])
    data = svg(Chart("", "", [image], Axis(limits=(0, 2)), Axis(limits=(2, 0))))
    pixels = np.array(Picture.open(io.BytesIO(base64.b64decode(re.search(rb'base64,([^"]+)', data)[1]))))
    assert pixels.tolist() == [[[0, 0, 0], [100, 0, 0]], [[255, 255, 255], [200, 0, 0]]]


def label_boxes(labels):
    centres = np.array([np.add((label.x, label.y), label.centre) for label in labels])
    halves = np.array([(text_width(label.text, 11) / 2, 5.5) for label in labels])
    return centres, halves


def none_overlap(centres, halves):
    return (np.abs(centres[:, None] - centres) < halves[:, None] + halves).all(axis=2).sum() == len(centres)


def test_the_names_of_classes_cover_neither_points_nor_each_other():
    points = np.random.default_rng(0).uniform(120, 280, (90, 2))
    labels = place_labels(points, [], {f"class {row:02}": np.array([row]) for row in range(90)}, 400)
    centres, halves = label_boxes(labels)
    assert 10 < len(labels) < 90
    assert not (np.abs(centres[:, None] - points) < halves[:, None]).all(axis=2).any()
    assert none_overlap(centres, halves)


@pytest.mark.parametrize("middle", [(320, 320), (40, 600)])
@pytest.mark.parametrize("spread", [0, 6, 25])
def test_each_own_genome_gets_a_name_that_touches_no_ring_however_crowded_they_are(middle, spread):
    generator = np.random.default_rng(spread)
    own = np.clip(generator.normal(middle, spread, (8, 2)), 32, 608)
    points = np.vstack([own, generator.uniform(32, 608, (3000, 2))])
    labels = place_labels(points, [(f"★ metabat.bin.{row}", row) for row in range(8)], {}, 640)
    assert [(label.x, label.y) for label in labels] == [tuple(point) for point in own]
    centres, halves = label_boxes(labels)
    assert none_overlap(centres, halves)
    assert not (np.abs(centres[:, None] - own) < halves[:, None] + 8).all(axis=2).any()


def test_a_taxon_keeps_its_style_and_shares_its_colour_with_no_other_of_its_level():
    phyla = taxon_styles([*"ABC"], {}, lambda one, other: 1)
    classes = taxon_styles([*map(str, range(5)), "B", *map(str, range(5, 17))], phyla, lambda one, other: 1)
    assert phyla["B"] == classes["B"]
    assert len({style.colour for style in classes.values()}) == 18


@pytest.mark.parametrize("neighbour", range(9))
def test_classes_that_lie_together_get_colours_far_apart(neighbour):
    styles = taxon_styles([*map(str, range(10))], {}, lambda one, other: float({one, other} != {str(neighbour), "9"}))
    colours = {name: np.array(list(bytes.fromhex(style.colour[1:]))) for name, style in styles.items()}
    typical = np.median([np.linalg.norm(one - other) for one, other in combinations(colours.values(), 2)])
    assert np.linalg.norm(colours["9"] - colours[str(neighbour)]) > typical
