"""A saved chart fits a journal's page, and all its text lies inside it."""

import numpy as np
import pytest
from lxml import etree

from hypertaxa.report.canvas import FONT_SIZE
from hypertaxa.report.chart import Axis, Chart, Points, row_axis
from hypertaxa.report.colours import series_style
from hypertaxa.report.lettering import text_width
from hypertaxa.report.svg import svg

MM_PER_POINT = 25.4 / 72
LONG_NAME = "Reductive pentose phosphate cycle, ribulose-5P → glyceraldehyde-3P (M00166)"


@pytest.mark.parametrize("square", [False, True])
@pytest.mark.parametrize("title", ["Short", "What differs where habitat is " + "a very long value " * 20])
@pytest.mark.parametrize("rows", [Axis(), row_axis([LONG_NAME] * 3)], ids=["numbers", "names"])
def test_a_chart_fits_the_page(rows, title, square):
    names = [f"The group, maybe by descent {number}" for number in range(7)]
    marks = [Points(np.arange(3.0), np.arange(3.0), series_style(0), name) for name in names]
    root = etree.fromstring(svg(Chart("", title, marks, Axis(), rows, height=640, square=square)))
    width, height = map(float, root.get("viewBox").split()[2:])
    assert width * MM_PER_POINT <= 180
    legend = [text for text in root.iter("{*}text") if text.text in names]
    assert len({(text.get("x"), text.get("y")) for text in legend}) == len(names)
    for text in legend:
        assert float(text.get("x")) + text_width(text.text, FONT_SIZE) < width
        assert float(text.get("y")) < height


def test_a_title_that_is_cut_still_says_that_the_data_are_simulated():
    points = Points(np.arange(3.0), np.arange(3.0), series_style(0))
    chart = Chart("", "A very long title " * 20, [points], Axis(), Axis())
    heading = next(etree.fromstring(svg(chart, simulated=True)).iter("{*}text")).text
    assert "…" in heading
    assert heading.endswith(" (simulated data)")
