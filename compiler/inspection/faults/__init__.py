"""Finding where a model goes wrong: the pass, the node, and the smallest model that still does."""
