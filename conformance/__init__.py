"""Comparisons of tosa-oracle with Arm's tools, the specification and ml_dtypes."""
