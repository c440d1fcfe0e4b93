"""What the system tests share. conftest.py offers most of it as fixtures."""

import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[3]
BUILD = CHECKOUT / "build"
# Only a hang should reach this, however loaded the machine is.
TIMEOUT_S = 300

sys.path.insert(0, str(CHECKOUT / "qemu"))
