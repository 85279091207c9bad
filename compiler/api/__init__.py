"""What `import unspool` offers: models, sessions and the functions on stages. It may import the driver."""
