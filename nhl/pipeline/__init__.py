"""What Make runs: planning a run, executing its notebooks, and publishing it."""
