"""The application: it keeps the ledger, works through it, and learns from reviewers."""
