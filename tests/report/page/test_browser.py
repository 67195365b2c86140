"""Needs `chromium` on PATH, and AXE_CORE set to axe-core's axe.min.js. Without them it skips, except in CI."""

import os
import shutil
from pathlib import Path

import pytest

from evalspec.report.page.html import render_html
from tests.report import awkward
from tests.report.browser import Browser

PHONE, DESKTOP = 390, 1100

# Text that leaves the cell, box or figure that holds it, and axis labels that touch.
MISPLACED = """(() => {
  const found = [], range = document.createRange();
  const around = node => (range.selectNodeContents(node), range.getBoundingClientRect());
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  for (let node; node = walker.nextNode();) {
    const holder = node.parentElement.closest("td, th, li, p, dt, dd, pre, svg, h1, h2, h3, caption, figcaption");
    const text = around(node);
    if (!holder || !text.width || !node.data.trim() || holder.closest(".cards thead")) continue;
    const box = holder.getBoundingClientRect(), slack = node.parentElement.closest(".ticks, pre") ? 8 : 1;
    if (text.left < box.left - slack || text.right > box.right + slack) found.push(node.data);
  }
  for (const tick of document.querySelectorAll(".ticks span + span"))
    if (around(tick.previousElementSibling).right + 1 > around(tick).left) found.push("tick " + tick.textContent);
  return found;
})()"""
SERIOUS = """axe.run({resultTypes: ["violations"]}).then(({violations}) => violations
  .filter(violation => ["serious", "critical"].includes(violation.impact))
  .map(violation => violation.id + ": " + violation.nodes[0].html))"""


def needed(tool, what):
    if not tool:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is needed")
    return tool


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    opened = Browser(needed(shutil.which("chromium"), "chromium on PATH"), tmp_path_factory.mktemp("profile"))
    yield opened
    opened.close()


@pytest.fixture
def report(case, tmp_path):
    def write(name):
        (tmp_path / "report.html").write_text(render_html(case(name)), "utf-8")
        return tmp_path / "report.html"

    return write


@pytest.mark.parametrize("name", awkward.CASES)
def test_a_report_asks_for_nothing_and_fits(browser, report, name):
    path = report(name)
    for width in (PHONE, DESKTOP):
        assert browser.open(path, width) == []
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
        assert browser.evaluate(MISPLACED) == []


@pytest.mark.parametrize(("name", "width"), [("everything", PHONE), ("thai_and_arabic", DESKTOP)])
def test_axe_finds_nothing_serious(browser, report, name, width):
    axe = Path(needed(os.environ.get("AXE_CORE"), "AXE_CORE, the path of axe.min.js,"))
    browser.open(report(name), width)
    browser.evaluate(axe.read_text("utf-8"))
    assert browser.evaluate(SERIOUS) == []


def test_these_checks_can_fail(browser, tmp_path):
    (tmp_path / "bad.html").write_text('<main><img src="absent.png"><p style="width:9px">overflowing</p></main>')
    assert browser.open(tmp_path / "bad.html", PHONE) == [(tmp_path / "absent.png").as_uri()]
    assert browser.evaluate(MISPLACED) == ["overflowing"]
