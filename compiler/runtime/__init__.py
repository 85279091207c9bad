"""What loads and calls compiled code. It needs NumPy alone, and imports only errors and processors."""
