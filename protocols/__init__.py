"""One script for each behavioural prediction."""
