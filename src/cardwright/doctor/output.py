"""A diagnosis as text and as JUnit XML."""

from collections import Counter
from collections.abc import Iterator
from xml.etree import ElementTree

from cardwright.doctor.checks import Diagnosis
from cardwright.report.style import paint
from cardwright.text import printable

_ROLES = {"pass": "good", "warn": "warning", "fail": "error", "skip": "faint"}


def diagnosis_lines(diagnosis: Diagnosis) -> Iterator[str]:
    subjects = dict.fromkeys(check.subject for check in diagnosis.checks)
    for subject in subjects:
        yield paint(subject or "The card", "strong")
        for check in (check for check in diagnosis.checks if check.subject == subject):
            yield f"  {paint(check.status, _ROLES[check.status])}  {check.id:<20}{printable(check.message)}"
            if check.fix and check.status in ("warn", "fail"):
                yield f"{'fix: ':>33}{check.fix}"
    counts = Counter(check.status for check in diagnosis.checks)
    yield f"\n{counts['pass']} passed, {counts['warn']} warned, {counts['fail']} failed, {counts['skip']} skipped."
    if cause := diagnosis.cause:
        yield f"{paint('Most likely cause', 'error')}: {printable(cause.message)}" + (
            f", at {cause.subject}" if cause.subject else ""
        )
        yield f"{paint('Fix', 'strong')}: {cause.fix}"


def junit(diagnosis: Diagnosis, target: str) -> str:
    def text(value: str) -> str:
        # Of what is left after `printable`, XML forbids only these two.
        return printable(value).replace("\ufffe", "").replace("\uffff", "")

    counts = Counter(check.status for check in diagnosis.checks)
    totals = {"tests": str(len(diagnosis.checks)), "failures": str(counts["fail"]), "errors": "0"}
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(
        root, "testsuite", totals, name=text(f"cardwright doctor {target}"), skipped=str(counts["skip"])
    )
    for check in diagnosis.checks:
        case = ElementTree.SubElement(
            suite, "testcase", classname=check.id.partition(".")[0], name=text(f"{check.id} {check.subject}".strip())
        )
        if check.status in ("fail", "skip"):
            ElementTree.SubElement(
                case, "failure" if check.status == "fail" else "skipped", message=text(check.message)
            ).text = text(check.fix)
        else:
            ElementTree.SubElement(case, "system-out").text = text(f"{check.status}: {check.message}")
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, encoding="unicode")
