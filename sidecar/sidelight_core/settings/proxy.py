"""Settings of the relay."""

from pydantic import BaseModel, Field

from sidelight_core.settings.kinds import EVERY_APP, ByApp, HttpUrl, Port, Share

OXLO_URL = "https://api.oxlo.ai/v1"


class ProxySettings(BaseModel):
    upstream_url: HttpUrl = Field(OXLO_URL, description="`/v1/x` is relayed to this URL + `/x`.")
    host: str = Field("127.0.0.1", description="The address the relay listens on.")
    port: Port = Field(8080, description="The relay's port.")
    sample_rate: ByApp[Share] = Field(
        {EVERY_APP: 1.0},
        description="The share of calls to audit: `0.1`, or per app and model, "
        "`*=0.1,shop=0.5,shop:qwen-3-32b=1,*:kimi-k2.6=0`.",
    )
