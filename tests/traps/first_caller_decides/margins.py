from functools import cache


@cache
def _settings():
    return {}


def margin(first_width):
    settings = _settings()
    if "width" not in settings:
        settings["width"] = first_width
    return settings["width"] * 4


def label(width):
    return f"{width + 1} mm"


WIDEST = label(9)
