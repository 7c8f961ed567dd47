"""`vistory tune`, for `ray job submit`."""

import sys
from pathlib import Path

# The code next to this script, not an installed copy.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))

from vistory.cli import main

if __name__ == "__main__":
    main(["tune", *sys.argv[1:]])
