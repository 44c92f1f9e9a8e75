"""Draws mettle's rates, as multiples of mutmut's, for docs/images/beside-mutmut.svg."""

from html import escape

WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 640, 120, 50, 50, 14, 12
COLOURS = ("#1f6feb", "#d97706")


def text(x, y, words, anchor="start"):
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def bar(x, y, width, colour):
    return f'<rect x="{x:.0f}" y="{y}" width="{width:.0f}" height="{BAR - 2}" fill="{colour}"/>'


def chart(ratios):
    """`ratios` has, for each project, the ratio of each kind of run."""
    kinds = list(next(iter(ratios.values())))
    scale = (WIDTH - LEFT - RIGHT) / max(ratio for found in ratios.values() for ratio in found.values())
    parts, y = [], TOP
    for place, (kind, colour) in enumerate(zip(kinds, COLOURS, strict=False)):
        parts += bar(LEFT + 170 * place, 8, BAR, colour), text(LEFT + 170 * place + 20, 18, kind)
    for name, found in ratios.items():
        parts.append(text(LEFT - 8, y + BAR + 3, name, "end"))
        for ratio, colour in zip(found.values(), COLOURS, strict=False):
            parts += bar(LEFT, y, ratio * scale, colour), text(LEFT + ratio * scale + 5, y + 10, f"{ratio:.1f}")
            y += BAR
        y += GAP
    parts.append(f'<path d="M{LEFT + scale:.0f} {TOP - 6}V{y - GAP + 4}" stroke="#000" stroke-dasharray="3"/>')
    parts.append(text(LEFT + scale, TOP - 10, "mutmut = 1", "middle"))
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y}" font-family="sans-serif" font-size="12">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>\n"])
