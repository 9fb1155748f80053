"""The one source of truth. Its queries are plain functions of a connection, run by `Ledger`."""

from .database import Ledger, LedgerUnavailable, insert_into, now, open_ledger, upsert

__all__ = ["Ledger", "LedgerUnavailable", "insert_into", "now", "open_ledger", "upsert"]
