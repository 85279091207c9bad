"""Schedules for processors with vector registers.

There are three: `vectors` for any kernel, `tiles` for products, and `winograd` for many convolutions. In each folder,
`choice.py` decides and builds nothing, and `emission.py` builds what the decision says.
"""
