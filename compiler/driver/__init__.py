"""From a source to a loaded program: builds, the cache and variants. It may import the pipeline and all below it.

Only `compilation` and `kernel_objects` load xDSL, so that a warm start does not.
"""
