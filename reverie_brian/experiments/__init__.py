"""Published measurements, and what a rule predicts for them or for a recording."""
