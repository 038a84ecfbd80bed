"""Adds up a folder of JUnit reports into the last line of tests/run."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "passed" if case.find("skipped") is None else "skipped"


def _has_failure(ctest_report: Path, program: str) -> bool:
    report = ctest_report.with_name(f"{program}.xml")
    return report.exists() and ElementTree.parse(report).find(".//failure") is not None


def main(folder: Path) -> None:
    cases = [
        case
        for report in folder.rglob("*.xml")
        for case in ElementTree.parse(report).iter("testcase")
    ]
    # A program that crashes, or that a sanitizer fails at its exit, shows only in CTest's report.
    cases += [
        program
        for report in folder.rglob("ctest.junit")
        for program in ElementTree.parse(report).iter("testcase")
        if outcome(program) == "failed" and not _has_failure(report, str(program.get("name")))
    ]
    totals = Counter(map(outcome, cases))
    print(f"{totals['passed']} passed, {totals['failed']} failed, {totals['skipped']} skipped")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
