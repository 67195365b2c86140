"""The sections that follow the summary, in order. One with nothing to say is left out."""

from evalspec.report.document import Section
from evalspec.report.sections.appendix import appendix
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
from evalspec.report.writer import Writer


def sections(w: Writer) -> list[Section]:
    every = [
        Section("findings", w.say("Findings"), all_findings(w)),
        Section("requirements", w.say("Requirements"), requirements(w)),
        Section("data", w.say("Data"), data(w)),
        Section("performance", w.say("Performance"), performance(w)),
        Section("curves", w.say("Curves"), curves(w)),
        Section("thresholds", w.say("Suggested thresholds"), thresholds(w)),
        Section("validation", w.say("Validation of learners"), validation(w)),
        Section("slices", w.say("Slices"), slices(w)),
        Section("fairness", w.say("Fairness"), fairness(w)),
        Section("stability", w.say("Stability"), stability(w)),
        Section("errors", w.say("Where the errors are"), error_segments(w)),
        Section("trees", w.say("Trees"), trees(w)),
        Section("cases", w.say("New cases"), new_cases(w)),
        Section("appendix", w.say("Appendix"), appendix(w)),
    ]
    return [section for section in every if section.blocks]
