"""Settings of Kafka and the embedded log."""

from pydantic import BaseModel, Field


class BrokerSettings(BaseModel):
    kafka_bootstrap: str | None = Field(
        None, description="Kafka brokers, as `host:port,host:port`. Without it, the embedded log."
    )
    topic_prefix: str = Field("sidelight", description="Topics are named `PREFIX.calls` and so on.")
    consumer_group: str = Field("sidelight", description="The consumers' group.")
