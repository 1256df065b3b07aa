"""`make bench`: every feature through each way of calling it, against baselines in the same run."""
