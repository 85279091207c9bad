"""Whether two models are the same network: their normal forms, and the differences between those."""
