"""The loss and validation curves, as data and as a picture."""

from pydantic import BaseModel, TypeAdapter

_WIDTH, _HEIGHT, _MARGIN = 380, 240, 48


class Point(BaseModel, frozen=True):
    step: int
    seconds: float
    loss: float  # the mean since the point before
    mrr: float | None  # on a fixed sample of held-out queries


def curve_files(curve: list[Point]) -> dict[str, bytes]:
    losses = [(point.step, point.loss) for point in curve]
    scores = [(point.step, 100 * point.mrr) for point in curve if point.mrr is not None]
    picture = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * _WIDTH} {_HEIGHT}" '
        'font-family="sans-serif" font-size="11"><rect width="100%" height="100%" fill="white"/>'
        f"{_panel('Training loss', losses, 0)}{_panel('Validation MRR, in percent', scores, _WIDTH)}</svg>"
    )
    return {
        "curves.json": TypeAdapter(list[Point]).dump_json(curve, indent=1),
        "curves.svg": picture.encode(),
    }


def _panel(title: str, points: list[tuple[int, float]], shift: int) -> str:
    left, right, top, bottom = shift + _MARGIN, shift + _WIDTH - 24, 36, _HEIGHT - _MARGIN
    parts = [f'<text x="{left}" y="20" font-size="13">{title}{"" if points else ": unmeasured"}</text>']
    if points:
        last, highest = points[-1][0], max(value for _, value in points) or 1
        for share in (0, 0.25, 0.5, 0.75, 1):
            x, y = left + share * (right - left), bottom - share * (bottom - top)
            parts += [
                f'<path d="M{left} {y}H{right}" stroke="#ddd"/>',
                f'<text x="{left - 6}" y="{y + 4}" text-anchor="end">{share * highest:.3g}</text>',
                f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{share * last:,.0f}</text>',
            ]
        line = " ".join(
            f"{left + step / last * (right - left):.1f},{bottom - value / highest * (bottom - top):.1f}"
            for step, value in points
        )
        parts += [
            f'<polyline points="{line}" fill="none" stroke="#2563eb" stroke-width="2"/>',
            f'<text x="{(left + right) / 2}" y="{bottom + 34}" text-anchor="middle">steps</text>',
        ]
    return "".join(parts)
