"""From the repository's typed documents and reviewers' decisions to a promoted model."""
