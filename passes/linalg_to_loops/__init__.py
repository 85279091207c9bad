"""The plain road from the `linalg` stage to `loops`, which every op can take and every schedule ends in."""
