//! Verdicts at the edges of what the specification allows.
