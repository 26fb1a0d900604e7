"""Times opdock beside its peers, and prints how many times as fast it is as the best of them."""

import argparse
import importlib
import json
from pathlib import Path

from timing import Row

CPU_SUITES = [
    "native_calls",
    "calls",
    "kernels",
    "layouts",
    "chains",
    "nn",
    "host_torch",
    "host_jax",
    "build_time",
    "edit_loop",
]


def speed_up(row: Row) -> float:
    _, ours, peers = row
    return min(peers.values()) / ours


def line(row: Row) -> str:
    name, ours, peers = row
    others = ", ".join(
        f"{peer} {time:.4g}" for peer, time in sorted(peers.items(), key=lambda p: p[1])
    )
    return f"{speed_up(row):7.2f}x  {name:58} {ours:9.4g}  {others}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(CPU_SUITES)} and cuda")
    parser.add_argument("--json", type=Path, help="also write the rows to this file")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - {*CPU_SUITES, "cuda"}:
        parser.error(f"there is no suite {', '.join(sorted(unknown))}")

    rows: list[Row] = []
    print(f"{'speed-up':8}  {'work':58} {'opdock':>9}  peers (microseconds)")
    for suite in arguments.suites or CPU_SUITES:
        # A module called cuda would hide NVIDIA's package of that name from torch.
        for row in importlib.import_module("gpu" if suite == "cuda" else suite).rows():
            rows.append(row)
            print(line(row), flush=True)
    print("\nThe worst:")
    for row in sorted(rows, key=speed_up)[:10]:
        print(line(row))
    if arguments.json:
        arguments.json.write_text(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main()
