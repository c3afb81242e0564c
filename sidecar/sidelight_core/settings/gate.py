"""Settings of the gate."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from sidelight_core.settings.kinds import AnyCase


class GateSettings(BaseModel):
    gate: AnyCase[Literal["off", "observe", "enforce"]] = Field(
        "off", description="`observe` records decisions on tool calls; `enforce` acts on them."
    )
    gate_rules: Path | None = Field(None, description="The gate's rules, a YAML file.")
