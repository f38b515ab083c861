"""Runs groups of benchmarks and prints their rows as one Markdown table."""

import importlib
import sys
from pathlib import Path

from harness import Row

GROUPS = sorted(path.stem for path in (Path(__file__).parent / "groups").glob("*.py"))


def figure(value: float | None, unit: str) -> str:
    if value is None:
        return "not measured"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def cells(row: Row) -> list[str]:
    ours = [row.work, figure(row.ours, row.unit)]
    if not row.against:
        return [*ours, "", "", "", ""]
    theirs = f"{row.against}: {figure(row.theirs, row.unit)}"
    if row.theirs is None:
        return [*ours, theirs, "", "", ""]
    ratio = row.theirs / row.ours if row.goal == "lower" else row.ours / row.theirs
    if row.target is None:
        return [*ours, theirs, f"{ratio:.2f}×", "", ""]
    at_most = row.goal == "within"
    met = ratio <= row.target if at_most else ratio >= row.target
    target = f"{'≤' if at_most else '≥'} {row.target:g}×"
    return [*ours, theirs, f"{ratio:.2f}×", target, "met" if met else "MISSED"]


def main() -> None:
    groups = sys.argv[1:] or GROUPS
    if unknown := set(groups) - set(GROUPS):
        sys.exit(f"no such group: {', '.join(unknown)}; choose from {', '.join(GROUPS)}")
    print("| Work | Substrate | Against | Ratio | Target | |\n|---|--:|---|--:|--:|---|")
    for group in groups:
        for row in importlib.import_module(f"groups.{group}").rows():
            print(f"| {' | '.join(cells(row))} |", flush=True)


if __name__ == "__main__":
    main()
