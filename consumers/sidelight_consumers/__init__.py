"""Everything that audits a call.

`pipeline.Auditor` is the one way audits are run: by the consumer, the commands and the pytest
plugin alike. The fast lane runs the local depth on each record, stores, counts and commits. The
slow lane spends the judge's budget from a queue in the store, and revises reports later.
"""
