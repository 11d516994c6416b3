"""A second checker of floating-point results, written from the specification's text alone."""
