"""Findings for code hosts: SARIF 2.1.0 and GitHub Actions workflow commands."""

from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

from cardwright.findings import Finding, Rule
from cardwright.report.diagnostics import FileReport
from cardwright.rules.registry import RULES
from cardwright.text import printable

_SARIF_LEVELS = {"error": "error", "warning": "warning", "info": "note"}
_GITHUB_LEVELS = {"error": "error", "warning": "warning", "info": "notice"}


def sarif(files: Sequence[FileReport], version: str) -> dict[str, Any]:
    driver = {"name": "cardwright", "version": version, "rules": [_sarif_rule(rule) for rule in RULES.values()]}
    results = [_sarif_result(file.path, finding) for file in files for finding in file.report.findings]
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}],
    }


def _sarif_rule(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.id,
        "shortDescription": {"text": rule.summary},
        "help": {"text": f"{rule.hint} See section {rule.spec} of the A2A specification."},
        "defaultConfiguration": {"level": _SARIF_LEVELS[rule.severity]},
    }


def _sarif_result(path: str, finding: Finding) -> dict[str, Any]:
    uri = path if "://" in path else quote(path, errors="surrogateescape")
    location = {
        "artifactLocation": {"uri": f"file://{uri}" if uri.startswith("/") else uri},
        "region": {"startLine": finding.line or 1, "startColumn": finding.column or 1},
    }
    # SARIF viewers read [text](target) in a message as a link.
    text = f"{finding.message}. {finding.hint}".replace("[", "\\[").replace("]", "\\]")
    return {
        "ruleId": finding.rule,
        "level": _SARIF_LEVELS[finding.severity],
        "message": {"text": text},
        "locations": [{"physicalLocation": location}],
        "properties": {"pointer": finding.pointer},
    }


def github_annotations(file: FileReport) -> Iterator[str]:
    for finding in file.report.findings:
        path = _escape(file.path).replace(":", "%3A").replace(",", "%2C")
        place = f"file={path},line={finding.line or 1},col={finding.column or 1},title={finding.rule}"
        yield f"::{_GITHUB_LEVELS[finding.severity]} {place}::{_escape(f'{finding.message}. {finding.hint}')}"


def _escape(text: str) -> str:
    return printable(text).replace("%", "%25")
