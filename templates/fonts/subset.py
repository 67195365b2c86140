"""Make the bundled faces from Sarabun's TrueType files: `python subset.py REGULAR.ttf SEMIBOLD.ttf`."""

import sys
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont
from fontTools.ttLib.woff2 import WOFF2FlavorData

from evalspec.report.page.typesetting import BEYOND_LATIN, WEIGHTS


def widen_underscore(font: TTFont) -> None:
    """Sarabun's is short and low, and gets lost in names such as `roc_auc`."""
    outline = font["glyf"]["underscore"].coordinates
    width, _ = font["hmtx"]["underscore"]
    outline.scale((420 / width, 1))
    outline.translate((30, 130))
    outline.toInt()
    font["glyf"]["underscore"].recalcBounds(font["glyf"])
    font["hmtx"]["underscore"] = (480, 30)


def write_face(source: str, target: Path, *, latin_only: bool) -> None:
    # Ligatures are left out, so that text copied from the PDF is the text that was written.
    options = subset.Options(hinting=False, layout_features=["ccmp", "kern", "mark", "mkmk"], name_IDs=["*"])
    options.notdef_outline = True
    font = subset.load_font(source, options)
    subsetter = subset.Subsetter(options)
    subsetter.populate(unicodes=[c for c in font.getBestCmap() if not (latin_only and BEYOND_LATIN.match(chr(c)))])
    subsetter.subset(font)
    widen_underscore(font)
    # WeasyPrint unpacks the face for each PDF, and takes ten times as long if the outlines are transformed.
    font.flavor, font.flavorData = "woff2", WOFF2FlavorData(transformedTables=[])
    font.save(target)


if __name__ == "__main__":
    for weight, source in zip(WEIGHTS, sys.argv[1:], strict=True):
        for coverage in ("latin", "full"):
            target = Path(__file__).with_name(f"sarabun-{coverage}-{weight}.woff2")
            write_face(source, target, latin_only=coverage == "latin")
