"""JUnit XML: a suite for each file, and a case for each mutation, which passes if the mutation was caught."""

from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from testmettle.model.wording import printable
from testmettle.report.mutation.formats._report import Report, diff_lines, edit_of, line_of, message
from testmettle.results.mutants import Mutant

FILE_NAME = "mettle-junit.xml"
COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render(report: Report) -> str:
    cases: defaultdict[str, list[Element]] = defaultdict(list)
    for mutant in report.review.mutants:
        cases[report.path(mutant)].append(_case(report, mutant))
    for control in report.review.failed_controls:
        name = _legal(control.identification)
        case = Element("testcase", classname=_legal(control.subject.expression), name=name, time="0.000")
        SubElement(case, "error", type="control", message="The tests fail with nothing mutated.")
        cases[report.folder + control.subject.path].append(case)
    root = Element("testsuites", name="mettle")
    for path, members in cases.items():
        SubElement(root, "testsuite", _totals(members), name=_legal(path), file=_legal(path)).extend(members)
    root.attrib |= _totals(root.findall("*/testcase"))
    del root.attrib["skipped"]  # The schema that Jenkins checks has none here.
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'


def _case(report: Report, mutant: Mutant) -> Element:
    # No line number in the name: hosts follow a test from run to run by it.
    name, time = _legal(f"{edit_of(mutant)} [{mutant.id}]"), f"{mutant.runtime:.3f}"
    case = Element("testcase", classname=_legal(mutant.expression), name=name, time=time)
    if mutant.accepted is not None:
        SubElement(case, "skipped", message=_legal(f"Accepted: {mutant.accepted}"))
    elif mutant.is_open:
        kind = "failure" if mutant.is_alive else "error"
        outcome = SubElement(case, kind, type=mutant.verdict.value, message=_legal(message(mutant)))
        outcome.text = _legal("\n".join([f"{report.path(mutant)}:{line_of(mutant)}", *diff_lines(mutant)]))
    return case


def _totals(cases: list[Element]) -> dict[str, str]:
    counts = {name: str(sum(case.find(tag) is not None for case in cases)) for name, tag in COUNTED.items()}
    return {"tests": str(len(cases)), **counts, "time": f"{sum(float(case.attrib['time']) for case in cases):.3f}"}


def _legal(words: str) -> str:
    return printable(words).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
