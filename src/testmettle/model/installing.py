"""How to install what is missing."""

import sys
from importlib.util import find_spec

from .errors import UserError
from .wording import shell_line

# The packages are named, not `testmettle[dask]`, for which an installer may ask an index that does not have mettle.
PACKAGES = {"dask": "distributed>=2024.8", "gitlab": "python-gitlab>=5", "postgresql": "psycopg[binary]>=3.2"}


def install_command(python: str, has_pip: bool, requirement: str) -> str:
    """Write the command that installs into this Python. The `pip` on the PATH may be another's, and uv's have none."""
    install = [python, "-m", "pip", "install"] if has_pip else ["uv", "pip", "install", "--python", python]
    return shell_line(*install, requirement)


def missing_package(problem: str, requirement: str) -> UserError:
    """Make the error for a package that the running Python lacks."""
    return UserError(problem, f"Run `{install_command(sys.executable, bool(find_spec('pip')), requirement)}`.")


def missing_extra(problem: str, extra: str) -> UserError:
    return missing_package(problem, PACKAGES[extra])
