"""Deleting calls so that they stay deleted, on request and by age."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection, case, delete, select

from sidelight_core.records import Call
from sidelight_core.store.database import Database
from sidelight_core.store.tables import calls, deleted_calls, deleted_ranges

EVERY_APP = ""
# Short transactions, so that consumers are not locked out of SQLite.
_BATCH = 500


def delete_call(database: Database, call_id: str) -> bool:
    """Returns whether there was such a call."""
    if "\0" in call_id:
        return False
    with database.writing() as connection:
        found = connection.execute(delete(calls).where(calls.c.id == call_id)).rowcount > 0
        if found:
            tombstone = database.insert(deleted_calls).values(id=call_id, deleted_at=time.time())
            connection.execute(tombstone.on_conflict_do_nothing())
        return found


def delete_batch(database: Database, before: float, app: str = EVERY_APP) -> int:
    """Delete some calls that started before a time, and return how many; repeat until it is 0."""
    chosen = select(calls.c.seq).where(calls.c.started_at < before).limit(_BATCH)
    if app != EVERY_APP:
        chosen = chosen.where(calls.c.app == app)
    mark = database.insert(deleted_ranges).values(app=app, before=min(before, time.time()))
    old, new = deleted_ranges.c.before, mark.excluded.before
    with database.writing() as connection:
        connection.execute(
            mark.on_conflict_do_update(
                index_elements=["app"], set_={"before": case((old > new, old), else_=new)}
            )
        )
        if app == EVERY_APP:
            # The range now covers these, since a call starts before it is deleted.
            connection.execute(delete(deleted_calls).where(deleted_calls.c.deleted_at < before))
        return connection.execute(delete(calls).where(calls.c.seq.in_(chosen))).rowcount


async def delete_older(database: Database, before: float, app: str = EVERY_APP) -> int:
    """Delete every call that started before a time, and return how many."""
    total = 0
    while deleted := await database.run(delete_batch, database, before, app):
        total += deleted
    return total


def already_deleted(connection: Connection, candidates: Sequence[Call]) -> set[str]:
    ids = [call.id for call in candidates]
    gone = set(connection.scalars(select(deleted_calls.c.id).where(deleted_calls.c.id.in_(ids))))
    limits = {row.app: row.before for row in connection.execute(select(deleted_ranges))}
    for call in candidates:
        if call.timing.started_at < max(limits.get(EVERY_APP, 0), limits.get(call.app, 0)):
            gone.add(call.id)
    return gone
