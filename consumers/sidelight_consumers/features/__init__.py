"""Feature discovery: what groups of prompts have in common, found by statistics and then tested.

A `sources.Source` turns the prompts of a `corpus.Corpus` into a matrix, a row for each prompt and
a column for each feature. `find` clusters the rows (`space`, `communities`, `valleys`), gives each
cluster its `markers`, and names the clusters of traffic that fail or are new (`findings`,
`regrouping`). `explain` tests competing accounts of one feature, `steering` changes one inside an
open model, and `supervisor` chooses among these steps to answer a question.

These modules need the `features` extra. Only `open_model`, `sae` and `steering` load PyTorch.
"""
