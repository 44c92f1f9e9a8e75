"""The `[tool.mettle.flake]` table."""

import msgspec


class FlakeSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    pass
