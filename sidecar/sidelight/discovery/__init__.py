"""The user's side of `sidelight features`: its inputs, and its results as text, JSON and HTML.

`page` and `wording` serve the admin port, so they import none of the `features` extra.
"""
