"""Counts the cases in a folder of JUnit reports, and says why any were skipped."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def main(folder: Path) -> int:
    passed = failed = 0
    skips: Counter[str] = Counter()
    for report in sorted(folder.glob("*.xml")):
        for case in ElementTree.parse(report).iter("testcase"):
            skip = case.find("skipped")
            if case.find("failure") is not None or case.find("error") is not None:
                failed += 1
            elif skip is not None:
                # GoogleTest puts the place first and the reason last.
                skips[(skip.get("message", "").strip() or "no reason given").splitlines()[-1]] += 1
            elif "[==========]" not in case.findtext("system-out", ""):
                passed += 1  # not CTest's entry for a GoogleTest program, which has its own report
    print()
    for reason, count in skips.most_common():
        print(f"{count} skipped: {reason}")
    print(f"{passed} passed, {failed} failed, {skips.total()} skipped")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
