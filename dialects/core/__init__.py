"""What every dialect and pass is built on: sizes, element types, the builder, provenance and errors.

It imports only the repairs to xDSL. `dims` and `errors` load no xDSL at all.
"""
