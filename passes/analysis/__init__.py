"""What is known of every value: its shape, and its elements where they are sizes. It imports only dialects."""
