class Problem(Exception):
    """Something that a person must put right. The message is one line with the cause and the remedy."""
