"""The page stays out of its reader's way: in narrow windows, and with the keyboard."""

import re
from itertools import product

import pytest

from tests.report.browser import boxes, centre_of_point, choose, drawn, overlap

THREE_FRAMES = "async () => { for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame); }"


@pytest.fixture(scope="module")
def page(opened, study):
    with opened(study) as page:
        yield page


@pytest.fixture
def resize(page):
    def to(width):
        page.set_viewport_size({"width": width, "height": 768})
        page.evaluate(THREE_FRAMES)
        drawn(page)

    yield to
    to(1366)


def focused(page):
    return page.locator(":focus")


def widened(box, margin):
    return {side: box[side] + (margin if side in ("right", "bottom") else -margin) for side in box}


def is_in_view(page, locator):
    [box] = boxes(locator)
    [bar] = boxes(page.locator(".bar"))
    return bar["bottom"] <= box["top"] + 1 and box["bottom"] <= page.viewport_size["height"]


@pytest.mark.parametrize("width", [800, 1024, 1366])
def test_legends_are_whole_and_cover_nothing(page, resize, width):
    choose(page, level="C4")
    resize(width)
    assert page.locator("#clusters .legendtext").count() >= 8
    for plot in page.locator(".plot:visible").all():
        [frame] = boxes(plot)
        entries = boxes(plot.locator("g.traces text"))
        assert all(entry["right"] <= frame["right"] and entry["bottom"] <= frame["bottom"] for entry in entries)
        others = boxes(plot.locator(".ytick text, .xtick text, .nsewdrag, .colorbar"))
        assert not any(overlap(entry, other) for entry, other in product(entries, others))
        assert all(bar["height"] == 0 for bar in boxes(plot.locator(".scrollbar")))
        assert frame["right"] <= width
    [title] = boxes(page.locator("#umap .plot").get_by_text("UMAP 2"))
    assert title["right"] <= boxes(page.locator("#umap .nsewdrag"))[0]["left"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_no_table_scrolls_sideways_on_a_small_laptop(page, resize):
    resize(1024)
    excess = page.locator(".scroll:visible").evaluate_all(
        "boxes => boxes.map((box) => box.scrollWidth - box.clientWidth)"
    )
    assert set(excess) == {0}


def test_a_narrow_window_has_a_menu_and_the_bar_covers_no_heading(page, resize):
    resize(600)
    page.get_by_role("button", name="Sections").click()
    page.locator("nav").get_by_role("link", name="Markers").click()
    assert not page.locator("nav").is_visible()
    assert is_in_view(page, page.locator("#markers h2"))


def test_the_menu_marks_the_section_that_it_led_to_however_short(page):
    for entry in page.locator("nav a:not(.brand)").all():
        entry.click()
        page.wait_for_selector(f"nav a[aria-current][href='{entry.get_attribute('href')}']", timeout=2000)
        assert focused(page).inner_text() == entry.inner_text()


def test_the_bar_starts_with_search_and_takes_the_focus_without_moving_the_page(page):
    assert page.locator("a, button").first.get_attribute("id") == "find"
    page.locator("nav").get_by_role("link", name="Distances").click()
    position = page.evaluate("scrollY")
    page.locator("[data-choice=level]").first.evaluate("(button) => button.focus({preventScroll: true})")
    for _ in range(5):
        page.keyboard.press("Tab")
    assert focused(page).get_attribute("data-choice")
    assert page.evaluate("scrollY") == position
    page.keyboard.press("/")
    assert focused(page).get_attribute("placeholder") == "Name, id or class"
    assert is_in_view(page, focused(page))


def test_the_focus_follows_to_an_organism_and_back(page):
    genome = page.locator("#your-genomes td button").nth(1)
    genome.press("Enter")
    assert focused(page).inner_text() == genome.inner_text()
    assert is_in_view(page, page.locator("#organism h3:focus"))
    page.locator("#organism td button").first.press("Enter")
    assert is_in_view(page, page.locator("#organism h3:focus"))
    page.go_back()
    page.go_back()
    page.wait_for_selector("#your-genomes td button:focus")
    assert is_in_view(page, genome)


def test_show_more_leaves_the_reader_at_the_first_new_row(page):
    table = page.locator("#marker-table")
    more = table.get_by_role("button", name="Show more")
    more.focus()
    position = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    assert table.locator("tbody tr:nth-child(16):focus").count() == 1
    assert page.evaluate("scrollY") == position


def test_reset_axes_goes_back_to_this_levels_axes(page):
    plot = page.locator("[data-charts=class_sizes] .plot")
    choose(page, level="C1")
    choose(page, level="C3")
    ranges = "(plot) => [...plot.layout.xaxis.range, ...plot.layout.yaxis.range]"
    expected = plot.evaluate(ranges)
    plot.evaluate("(plot) => Plotly.relayout(plot, {'xaxis.range': [1, 2]}).then(() => null)")
    plot.hover()
    plot.locator("[data-title='Reset axes']").click()
    assert plot.evaluate(ranges) == expected


def test_the_diamond_of_a_method_tells_its_ties(page):
    choose(page, level="C1")
    plot = page.locator("#certainty .plot")
    plot.scroll_into_view_if_needed()
    row = plot.locator(".ytick").all_text_contents().index("boh-jaccard")
    diamond = boxes(plot.locator(".scatterlayer .trace").last.locator(".point"))[row]
    page.mouse.move(diamond["x"] + diamond["width"] / 2, diamond["y"] + diamond["height"] / 2)
    told = plot.locator(".hovertext").text_content()
    assert re.fullmatch(r"boh-jaccard: .*Can't be told apart from:.*jaccard-kernel.*", told)


def test_each_own_genome_has_a_name_with_a_line_to_its_point(page):
    choose(page, level="C3")
    section = page.locator("#umap")
    names = section.locator(".annotation-text")
    assert [name[0] for name in names.all_text_contents()[:7]] == ["★"] * 7
    lines = boxes(section.locator(".shapelayer path"))
    for row, name in enumerate(boxes(names)[:7]):
        x, y = centre_of_point(section, row)
        assert min(abs(x - lines[row]["left"]), abs(x - lines[row]["right"])) < 1.5
        assert min(abs(y - lines[row]["top"]), abs(y - lines[row]["bottom"])) < 1.5
        assert overlap(widened(name, 6), widened(lines[row], 2))
