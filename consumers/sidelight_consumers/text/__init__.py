"""Text tools that the audits share. Each takes time in proportion to the length of its input.

Spans are `[start, end)` in code points of the text as it was given.
"""
