"""The report in headless Chromium. `make check-report` runs this, and leaves its screenshots in
build/screenshots."""

import shutil
from pathlib import Path

import pytest
from conftest import BUILD, lamella
from pages import HOSTILE, HOSTILE_COLUMN, TARGETS, train, write_rows
from playwright.sync_api import sync_playwright

LEARNERS = {
    "two": ("--learner", "svm", "--probability"),
    "many": ("--preset", "fast"),
    "quantity": ("--preset", "fast"),
}

# For each canvas: how many of its pixels have a colour, which only its data has.
COLOURED = """() => [...document.querySelectorAll("canvas")].map((canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let count = 0;
  for (let i = 0; i < data.length; i += 4) {
    count += data[i + 3] > 200 && Math.abs(data[i] - data[i + 2]) > 60;
  }
  return count;
})"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


def opened(browser, width=1100):
    """The page, once it has loaded without a fault and without asking for anything else."""
    page = browser.new_context(viewport={"width": width, "height": 800}, offline=True).new_page()
    faults, requests = [], []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: requests.append(request.url))
    address = Path("r.html").resolve().as_uri()
    page.goto(address, wait_until="networkidle")
    assert faults == []
    assert requests == [address]
    return page


@pytest.mark.parametrize("task", TARGETS)
def test_it_is_drawn_on_a_desk_on_a_phone_and_in_print(browser, task):
    train(TARGETS[task], *LEARNERS[task])
    write_rows("new.csv", 1000, seed=1, heavier=1.5)
    lamella("report", "m.lamella", "new.csv", "--title", HOSTILE, "-o", "r.html")
    pictures = BUILD / "screenshots"
    for width in (360, 1100):
        page = opened(browser, width)
        coloured = page.evaluate(COLOURED)
        assert len(coloured) >= 8
        assert min(coloured) > 200
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.inner_text("h1") == page.title() == HOSTILE
        assert HOSTILE_COLUMN in page.inner_text("main")
        assert page.locator("script").count() == 3
        assert page.locator("img:not([src^='data:image/png'])").count() == 0
        page.screenshot(path=pictures / f"{task}-{width}.png", full_page=True)
    assert page.pdf(path=pictures / f"{task}.pdf").count(b"/Subtype /Image") >= len(coloured)
    session = page.context.new_cdp_session(page)
    session.send("Emulation.setEmulatedVisionDeficiency", {"type": "achromatopsia"})
    page.screenshot(path=pictures / f"{task}-grey.png", full_page=True)


@pytest.mark.parametrize("task", ["many", "quantity"])
def test_a_million_rows_stay_under_three_megabytes(browser, task):
    train(TARGETS[task], *LEARNERS[task])
    write_rows("new.csv", 1_000_000, seed=1)
    lamella("report", "m.lamella", "new.csv", "-o", "r.html")
    assert Path("r.html").stat().st_size < 3e6
    assert "1,000,000 rows" in opened(browser).inner_text("header")
