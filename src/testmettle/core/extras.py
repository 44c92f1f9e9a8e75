"""The error for a missing extra."""

import shlex
import sys
from importlib.util import find_spec

from .errors import UserError

# The packages are named, not `testmettle[dask]`, for which an installer may ask an index that does not have mettle.
PACKAGES = {"dask": "distributed>=2024.8", "gitlab": "python-gitlab>=5", "postgresql": "psycopg[binary]>=3.2"}


def missing_extra(problem: str, extra: str) -> UserError:
    """The `pip` on the user's PATH may belong to another Python, and uv's environments have none."""
    python = sys.executable
    install = [python, "-m", "pip", "install"] if find_spec("pip") else ["uv", "pip", "install", "--python", python]
    return UserError(problem, f"Run `{shlex.join([*install, PACKAGES[extra]])}`.")
