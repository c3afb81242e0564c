"""Explaining one feature by experiment.

A proposer (`corpus_proposer`, `judge_proposer`) offers hypotheses, with prompts that should and
should not activate the feature. The `study` measures, `trials` turns measurements into scores, and
`search` decides what to revise and when to stop. It decides from recorded values alone, so that
`trace` can run it again without a model or a judge.
"""
