"""Reading and working the report in a browser, as its reader does."""

from pathlib import Path

import pandas as pd
from lxml import etree

_CENTRE_OF_POINT = """(section, row) => {
  const points = [...section.querySelectorAll(".cartesianlayer .point")];
  const box = points.find((point) => point.__data__.data === row).getBoundingClientRect();
  return [box.x + box.width / 2, box.y + box.height / 2];
}"""
_BOXES = "nodes => nodes.map((node) => node.getBoundingClientRect().toJSON())"


def drawn(page):
    page.wait_for_selector("body[aria-busy=false]")


def choose(page, **choices):
    for what, value in choices.items():
        page.locator(f"button[data-choice={what}]").get_by_text(value, exact=True).click()
    drawn(page)


def chosen(page, what):
    return page.locator(f"button[data-choice={what}][aria-pressed=true]").get_attribute("value")


def column(table, heading):
    position = table.locator("th").all_text_contents().index(heading) + 1
    return table.locator(f"td:nth-child({position})").all_text_contents()


def boxes(locator):
    return locator.evaluate_all(_BOXES)


def overlap(one, other):
    across = min(one["right"], other["right"]) - max(one["left"], other["left"])
    down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
    return across > 1 and down > 1


def centre_of_point(section, row):
    return section.evaluate(_CENTRE_OF_POINT, row)


def download(area, button):
    """The name and the path of the file that a button gives."""
    with area.page.expect_download() as started:
        area.get_by_role("button", name=button).first.click()
    return started.value.suggested_filename, Path(started.value.path())


def downloaded_table(area):
    name, path = download(area, "Download TSV")
    return name, pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)


def svg_texts(data):
    return ["".join(node.itertext()) for node in etree.fromstring(data).iter("{*}text")]
