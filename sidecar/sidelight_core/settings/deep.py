"""Settings of the deep audits."""

from pydantic import BaseModel, Field


class DeepSettings(BaseModel):
    subject_model: str = Field(
        "llama-3.3-70b", description="The model that `ask` puts questions to."
    )
