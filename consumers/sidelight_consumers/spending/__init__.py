"""Sending requests to models, each reserved in the store's budget before it leaves.

`access` decides which key may go where. An `Account` holds what one process shares: the SDK's
clients and the wait for a turn. A `Spender` is the `Models` that one piece of work is given.
The openai SDK is imported only when a first request is due.
"""

from sidelight_consumers.spending.spender import Spender, by_hand

__all__ = ["Spender", "by_hand"]
