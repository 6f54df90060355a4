"""Scores from predictions: metrics, other corpora and conditions, and comparisons of runs."""
