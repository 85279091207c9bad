"""The `loops` stage as machine code. It may import the runtime, and knows nothing of what a kernel computes."""
