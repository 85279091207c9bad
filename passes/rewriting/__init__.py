"""What runs rules and lowerings over a function, and reports on them. It may import the analysis."""
