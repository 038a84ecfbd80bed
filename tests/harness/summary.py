"""Adds up a folder of JUnit reports into the last line of tests/run."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "passed" if case.find("skipped") is None else "skipped"


def main(folder: Path) -> None:
    cases = [
        case
        for report in folder.glob("*.xml")
        for case in ElementTree.parse(report).iter("testcase")
    ]
    # A GoogleTest program that crashes writes no report; CTest's entry for it stands in.
    programs = ElementTree.parse(folder / "ctest.junit").iter("testcase")
    cases += [case for case in programs if not (folder / f"{case.get('name')}.xml").exists()]
    totals = Counter(map(outcome, cases))
    print(f"{totals['passed']} passed, {totals['failed']} failed, {totals['skipped']} skipped")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
