"""Running experiments, and scoring, comparing and reporting them."""
