"""Quantises an ONNX model, and writes standard ONNX again.

`layers` finds the products, `calibration` measures their inputs, and `rounding` rounds their weights. `forms` spells a
layer in 8 or 4 bits, `integers` joins such layers into a network of integers, and `selection` chooses the layers that a
tolerance allows. `quantizing` puts those steps together.
"""

from __future__ import annotations
