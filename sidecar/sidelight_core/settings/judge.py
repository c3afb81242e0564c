"""Settings of the judge and its budget."""

from pydantic import BaseModel, Field, SecretStr

from sidelight_core.settings.kinds import HttpUrl


class JudgeSettings(BaseModel):
    judge_url: HttpUrl | None = Field(
        None, description="The judge's API. By default, the upstream."
    )
    judge_key: SecretStr | None = Field(
        None, description="The judge's key. Without one, only local audits run."
    )
    replay_key: SecretStr | None = Field(
        None,
        description="The key for replays to the upstream. By default, the judge's key if the "
        "judge is the upstream.",
    )
    judge_model: str = Field("qwen-3-32b", description="The model for the judge depth.")
    judge_budget: int = Field(20, ge=0, description="Judge and replay requests a day.")
    judge_rpm: int = Field(2, ge=1, description="Judge and replay requests a minute.")
    judge_concurrency: int = Field(1, ge=1, description="Judge and replay requests at once.")
