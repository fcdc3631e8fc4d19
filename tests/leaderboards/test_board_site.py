import csv
import re

import pytest
from browser import chromium, opened

from dembench.leaderboards import build_site, init_board, submit

ODD = '=1+1;=2 </script><img src=x onerror="alert(1)">'


@pytest.fixture(scope="module")
def pages(tmp_path_factory, labels, predicted):
    board = init_board(tmp_path_factory.mktemp("pages") / "board", labels, title=ODD).root
    submit(
        board, predicted(4), "Forest", team="North", description="Many trees", code="https://example.org/a"
    )
    submit(
        board,
        predicted(0.3, 1),
        ODD,
        team=ODD,
        authors=f"@{ODD}",
        description="w" * 500,
        training_data=f"-{ODD}",
    )
    submit(board, predicted(3, 2).rename(columns={"probability": "score"}), "Bare" + "x" * 70)
    init_board(board, labels, name="second")
    return build_site(board, board.with_name("site"), labels=labels, jobs=1).page.parent


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


def names(page):
    return [
        text.split("\n")[0][:4] for text in page.locator("#ranking tbody tr:visible th").all_inner_texts()
    ]


def test_the_site_names_no_recording_and_shows_nothing_unrounded(pages):
    files = [path for path in pages.rglob("*.*") if path.is_file() and ".dembench" not in path.parts]
    assert len(files) == 8
    for path in files:
        assert not re.search(r"\br[0-3]\d\b|\d\.\d{4}", path.read_text(encoding="utf-8")), path


def test_text_cannot_become_a_formula(pages):
    for name in ("leaderboard.csv", "pairs.csv"):
        lines = (pages / name).read_text(encoding="utf-8").splitlines()
        cells = [cell for row in csv.reader(lines) for cell in row]
        assert f"'{ODD}" in cells
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


def test_the_table_sorts_and_filters_by_keyboard(pages, browser):
    with opened(browser, pages / "index.html") as page:
        assert (page.title(), page.locator("img").count()) == (ODD, 0)
        assert names(page) == ["Fore", "Bare", "=1+1", "chan"]
        for _ in range(12):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent") == "Brier score":
                break
        page.keyboard.press("Enter")
        assert names(page) == ["Fore", "chan", "=1+1", "Bare"]
        page.keyboard.press("Space")
        assert names(page) == ["=1+1", "chan", "Fore", "Bare"]
        assert page.locator("[aria-sort=descending] button").inner_text() == "Brier score"
        page.get_by_label("tied with the leader").press("Space")
        assert names(page) == ["chan", "Fore", "Bare"]
        page.get_by_label("Find").press_sequentially("TREES north")
        assert (names(page), page.locator("output").inner_text()) == (["chan", "Fore"], "1 of 3 entries")
        page.get_by_role("link", name="Forest").press("Enter")
        page.wait_for_url("**/reports/*")
        assert "Rank 1 of 3" in page.inner_text("main")


def test_every_page_fits_a_phone_and_its_links_lead_somewhere(pages, browser):
    for path in pages.rglob("*.html"):
        with opened(browser, path, viewport={"width": 360, "height": 700}) as page:
            page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
            links = page.eval_on_selector_all("a", "links => links.map(link => link.getAttribute('href'))")
            assert all(link.startswith("https://") or (path.parent / link).is_file() for link in links)
