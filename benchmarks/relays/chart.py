"""Bar charts of the results, for the terminal and as SVG."""

from pathlib import Path

Results = dict[str, dict[str, float]]
"""Each measure's value for each relay."""


def print_bars(title: str, values: dict[str, float]) -> None:
    print(f"\n{title}")
    longest = max(values.values())
    for name, value in values.items():
        print(f"  {name:<24}{value:>10,.1f}  {'█' * max(1, round(40 * value / longest))}")


def write_svg(results: Results, file: Path) -> None:
    parts, y = [], 10
    for title, values in results.items():
        parts.append(f'<text x="10" y="{y + 16}" font-weight="bold">{title}</text>')
        y += 26
        for name, value in values.items():
            width = max(1, 380 * value / max(values.values()))
            colour = "#d9822b" if name.startswith("sidelight") else "#8a97a6"
            parts += [
                f'<text x="190" y="{y + 13}" text-anchor="end">{name}</text>',
                f'<rect x="200" y="{y + 2}" width="{width:.0f}" height="14" fill="{colour}"/>',
                f'<text x="{206 + width:.0f}" y="{y + 13}">{value:,.1f}</text>',
            ]
            y += 20
        y += 10
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="660" height="{y}" font-size="13" '
        'font-family="sans-serif"><rect width="100%" height="100%" fill="white"/>'
    )
    file.write_text("\n".join([head, *parts, "</svg>\n"]), encoding="utf-8")
