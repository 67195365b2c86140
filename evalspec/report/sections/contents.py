"""The sections that follow the summary, in order. One with nothing to say is left out."""

from evalspec.report.page.document import Section
from evalspec.report.page.writer import Writer
from evalspec.report.sections.appendix import appendix, sign_off
from evalspec.report.sections.curves import curves
from evalspec.report.sections.data import data
from evalspec.report.sections.errors import error_segments
from evalspec.report.sections.fairness import fairness
from evalspec.report.sections.performance import performance
from evalspec.report.sections.requirements import requirements
from evalspec.report.sections.slices import slices
from evalspec.report.sections.stability import stability
from evalspec.report.sections.summary import all_findings
from evalspec.report.sections.thresholds import thresholds
from evalspec.report.sections.trees import new_cases, trees
from evalspec.report.sections.validation import validation


def sections(w: Writer) -> list[Section]:
    every = [
        ("findings", w.say("Findings"), all_findings(w)),
        ("requirements", w.say("Requirements"), requirements(w)),
        ("data", w.say("Data"), data(w)),
        ("performance", w.say("Performance"), performance(w)),
        ("curves", w.say("Curves"), curves(w)),
        ("thresholds", w.say("Suggested thresholds"), thresholds(w)),
        ("validation", w.say("Validation of learners"), validation(w)),
        ("slices", w.say("Slices"), slices(w)),
        ("fairness", w.say("Fairness"), fairness(w)),
        ("stability", w.say("Stability"), stability(w)),
        ("errors", w.say("Where the errors are"), error_segments(w)),
        ("trees", w.say("Trees"), trees(w)),
        ("cases", w.say("New cases"), new_cases(w)),
        ("appendix", w.say("Appendix"), appendix(w)),
        ("sign-off", w.say("Sign-off"), sign_off(w)),
    ]
    present = [(anchor, title, elements) for anchor, title, elements in every if elements]
    return [Section(number, *section) for number, section in enumerate(present, 1)]
