"""The `[tool.mettle.flake]` table."""

from typing import Annotated

import msgspec

MOST_DAYS = 36_500
Days = Annotated[int, msgspec.Meta(ge=1, le=MOST_DAYS)]


class FlakeSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    main_branch: str | None = None  # None leaves it to `flake.main_branch`.
    window_days: Days = 30  # "Lately", counted back from the newest run.
    retention_days: Days = 90
    keep_versions: Annotated[int, msgspec.Meta(ge=1)] = 10  # Bundles left in GitLab's package registry.
