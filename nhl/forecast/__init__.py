"""From a posterior to odds: single games, simulated seasons, what-ifs and timelines."""
