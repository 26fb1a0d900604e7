"""Time and memory as an input grows toward each limit, and for the refusal past it.

Run it with the package on the path: `PYTHONPATH=build/python python bench/limits.py [CASE...]`.
"""

import json
import subprocess
import sys
from pathlib import Path

CASES = Path(__file__).resolve().parent.parent / "tests/guarantees/limit_cases.py"

# The last size of each is past the limit. graph_nodes traces, compiles and runs a chain.
SIZES = {
    "schema_bytes": [1 << 20, 4 << 20, 16 << 20, 64 << 20],
    "ops": [625, 2_500, 10_000, 40_000],
    "variadic_inputs": [4_096, 16_384, 65_536, 262_144],
    "expression_bytes": [4 << 10, 16 << 10, 64 << 10, 256 << 10],
    "graph_nodes": [1_000, 10_000, 100_000, 1_000_000, 4_000_000],
}


def main() -> None:
    print(f"{'case':18}{'size':>12}{'CPU s':>10}{'MiB':>8}{'ns per unit':>14}")
    for case in sys.argv[1:] or SIZES:
        for size in SIZES[case]:
            command = [sys.executable, str(CASES), case, str(size)]
            result = json.loads(subprocess.check_output(command))
            seconds = result["seconds"]
            rate = "refused" if result["error"] else f"{seconds / size * 1e9:,.0f}"
            print(
                f"{case:18}{size:12,}{seconds:10.3f}{result['bytes'] >> 20:8}{rate:>14}", flush=True
            )


if __name__ == "__main__":
    main()
