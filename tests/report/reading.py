"""A report's HTML as a tree that tests can search."""

import tinyhtml5

from evalspec.report.page.html import render_html


def page(results):
    return tinyhtml5.parse(render_html(results), namespace_html_elements=False)


def text(element):
    return " ".join(" ".join(element.itertext()).split())


def section(results, name):
    return page(results).find(f".//section[@id='{name}']")


def table(element, caption):
    """The text of each cell in each row of the first table whose caption holds these words."""
    found = next(table for table in element.iter("table") if caption in text(table.find("caption")))
    return [[text(cell) for cell in row] for row in found.iter("tr") if row.get("class") != "axis"]
