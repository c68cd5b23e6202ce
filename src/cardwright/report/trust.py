"""Signatures and trust decisions for people."""

from collections.abc import Iterator

from cardwright.report.style import paint
from cardwright.signing.verification import HINTS, Verification
from cardwright.text import printable
from cardwright.times import timestamp
from cardwright.trust.decision import Trust

_DECISION_ROLES = {"trusted": "good", "restricted": "warning", "rejected": "error"}


def verification_lines(verification: Verification) -> Iterator[str]:
    verified = verification.status == "verified"
    yield f"{paint(verification.status, 'good' if verified else 'error')}: {verification.reason}"
    for number, each in enumerate(verification.signatures, 1):
        facts = [f"{each.alg} over the {each.form} form"] if each.form else []
        facts += [f"until {timestamp(each.expires)}"] if each.expires else []
        details = ", ".join(facts)
        yield f"  signature {number}: {each.status}: {each.reason}" + (f" ({details})" if details else "")
    for pointer in verification.uncovered:
        yield f"  {paint('not signed', 'warning')}: {printable(pointer)}"
    if not verified and not verification.objection:
        yield f"hint: {HINTS[verification.status]}"


def trust_lines(trust: Trust) -> list[str]:
    remarks = (step.reason for step in trust.steps if step.step == "coverage" and step.reason != trust.reason)
    return [f"{paint(trust.decision, _DECISION_ROLES[trust.decision])}: {trust.reason}", *remarks]
