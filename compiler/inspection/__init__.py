"""Looking into a model: explain, diff, check and profile. It may import the API."""
