"""The one schedule for matrix products and convolutions: register tiles, over weights that are packed in panels."""
