"""Settings that decide what of a call is kept."""

from pydantic import BaseModel, Field


class PrivacySettings(BaseModel):
    redact: bool = Field(
        True, description="Replace keys, email addresses, phone and card numbers by stand-ins."
    )
    keep_media: bool = Field(
        False, description="Keep inline images, audio and files, not just their hash and size."
    )
