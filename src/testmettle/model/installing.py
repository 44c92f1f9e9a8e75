"""How to install what is missing."""

import shlex
import sys
from importlib.util import find_spec

from .errors import UserError

# The packages are named, not `testmettle[dask]`, for which an installer may ask an index that does not have mettle.
PACKAGES = {"dask": "distributed>=2024.8", "gitlab": "python-gitlab>=5", "postgresql": "psycopg[binary]>=3.2"}


def install_command(python: str, has_pip: bool, requirement: str) -> str:
    """The `pip` on the user's PATH may belong to another Python, and uv's environments have none."""
    install = [python, "-m", "pip", "install"] if has_pip else ["uv", "pip", "install", "--python", python]
    return shlex.join([*install, requirement])


def missing_package(problem: str, requirement: str) -> UserError:
    """For the Python that is running."""
    return UserError(problem, f"Run `{install_command(sys.executable, bool(find_spec('pip')), requirement)}`.")


def missing_extra(problem: str, extra: str) -> UserError:
    return missing_package(problem, PACKAGES[extra])
