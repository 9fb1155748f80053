"""The AFTS query language, and which nodes a query selects."""
