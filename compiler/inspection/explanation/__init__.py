"""What becomes of each node of a model: the account, and its views as text and as a page."""
