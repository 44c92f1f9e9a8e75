"""Links to the pages of runs."""

import re

_CREDENTIALS = re.compile(r"(?<=://)[^/]*@|(?<=[?&])\w*(?:token|password)=[^&#]*&?", re.IGNORECASE)


def without_credentials(link: str) -> str:
    """Remove a link's credentials. Masking them would leave a link that no longer opens."""
    return _CREDENTIALS.sub("", link).rstrip("?&")
