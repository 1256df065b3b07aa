"""Statistics: sampling, checking and reading a fit, and the fast refits."""
