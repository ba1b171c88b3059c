"""`python -m fastlife` is the `fastlife` command."""

import sys

from fastlife._cli import main

if __name__ == "__main__":
    sys.exit(main())
