"""Asking a judge about a call, and believing only what can be checked.

`evidence` selects what fits the judge's input, `prompt` wraps it as data, `replies` finds the one
object that is the judge's own, `opinion` says what that object must hold, and `quotes` turns its
quotations into spans. `hearing` ties them into one request, for one call or a pack.
"""
