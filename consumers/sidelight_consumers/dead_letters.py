"""Records that no report can be made of. They keep their bytes, so they can be sent again."""

from sidelight_core.broker.base import Envelope

REASON_HEADER = "sidelight-reason"
DETAIL_HEADER = "sidelight-detail"
REASONS = ("corrupt", "newer_version", "unstorable")


def dead_letter(record: Envelope, reason: str, detail: str) -> Envelope:
    kept = {name: value[:200] for name, value in record.headers.items() if name == "traceparent"}
    headers = {**kept, REASON_HEADER: reason, DETAIL_HEADER: detail[:300]}
    return Envelope(record.key[:200], record.value, headers)


def revived(letter: Envelope) -> Envelope:
    headers = {k: v for k, v in letter.headers.items() if k not in (REASON_HEADER, DETAIL_HEADER)}
    return Envelope(letter.key, letter.value, headers)
