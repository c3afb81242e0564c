"""The dashboards, built with Grafana's foundation SDK."""

from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.grafana.source.pipeline import pipeline
from deploy.grafana.source.quality import quality

FOLDER = Path(__file__).parents[1] / "dashboards"


def rendered() -> dict[Path, str]:
    """What each JSON file should hold."""
    encoder = JSONEncoder(indent=1)
    boards = {"quality": quality(), "pipeline": pipeline()}
    return {FOLDER / f"{name}.json": encoder.encode(board) + "\n" for name, board in boards.items()}
