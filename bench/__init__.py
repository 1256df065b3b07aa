"""`make bench`: every feature through each way of calling it, against baselines in the same run."""

import os

os.environ["TQDM_DISABLE"] = "1"  # tqdm reads this when it is imported
