"""`python -m training DATA [OUT]`, which `tabletrace train` runs."""

import sys
from pathlib import Path

from tabletrace.evaluation.errors import EvaluationError
from training.trainer import train

if __name__ == "__main__":
    try:
        train(*map(Path, sys.argv[1:3]))
    except (OSError, EvaluationError) as error:
        sys.exit(str(error))
