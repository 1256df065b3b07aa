"""From box scores to the strength of each night's line-up."""
