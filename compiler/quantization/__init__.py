"""Quantises an ONNX model, and writes standard ONNX again.

`layers` finds the products, `calibration` measures their inputs, and `rounding` rounds their weights. `weights` stores
those in 8 or 4 bits, and `forms` spells a layer that computes in a narrow type. `integers` joins layers of bytes into a
network of integers. `options` lists the forms of each layer, with what `speeds` says that they gain, and `selection`
chooses those that a tolerance allows. `quantizing` puts those steps together.
"""
