"""`python -m lanewise info | check | bench`."""

import sys

from lanewise._command import main

if __name__ == "__main__":
    sys.exit(main())
