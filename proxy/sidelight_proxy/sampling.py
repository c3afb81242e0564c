"""Which calls are audited."""

import re
from collections.abc import Mapping
from hashlib import blake2b

from sidelight_core.records import Sampling
from sidelight_core.settings.kinds import EVERY_APP

_TRACEPARENT = re.compile(
    r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(?:-|$)"
)


class Sampler:
    """Rates by `app:model`, `*:model`, `app` and `*`; the first of these that is set applies."""

    def __init__(self, rates: Mapping[str, float]) -> None:
        self._default = rates.get(EVERY_APP, 1.0)
        self._by_app: dict[str, float] = {}
        self._by_model: dict[tuple[str, str], float] = {}
        for key, rate in rates.items():
            # Model names hold colons (`llama3:8b`), so the first colon ends the app's name.
            app, colon, model = key.partition(":")
            if colon:
                self._by_model[app.strip(), model.strip()] = rate
            else:
                self._by_app[app] = rate

    def rate(self, app: str, model: str) -> float:
        for key in ((app, model), (EVERY_APP, model)):
            if key in self._by_model:
                return self._by_model[key]
        return self._by_app.get(app, self._default)

    def pick(
        self, app: str, model: str, call_id: str, traceparent: str | None, override: str | None
    ) -> Sampling | None:
        """How the call was picked, or None. The calls of one trace are picked together."""
        wish = override and override.lower()
        if wish == "always":
            return Sampling(forced=True)
        rate = 0.0 if wish == "never" else self.rate(app, model)
        key = (traceparent and trace_id_in(traceparent)) or call_id
        return Sampling(probability=rate) if _draw(key) < rate else None


def trace_id_in(traceparent: str) -> str | None:
    valid = _TRACEPARENT.match(traceparent)
    return valid[1] if valid else None


def _draw(key: str) -> float:
    """A number in [0, 1) that is the same for one key in every process and release."""
    return int.from_bytes(blake2b(key.encode(), digest_size=6).digest()) / 2**48
