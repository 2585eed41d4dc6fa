"""Time the first `hypertaxa demo` after an install: no kernel is compiled, and Prefect has no database yet.

python -m benchmarks.first_demo [any option of demo]
"""

import sys
import tempfile

from benchmarks.timing import HYPERTAXA, watched


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        empty = {"NUMBA_CACHE_DIR": f"{scratch}/kernels", "HYPERTAXA_HOME": f"{scratch}/home"}
        for name in "first", "second":
            print(f"The {name}:", watched(HYPERTAXA, "demo", *sys.argv[1:], "--out", f"{scratch}/{name}", **empty))


if __name__ == "__main__":
    main()
