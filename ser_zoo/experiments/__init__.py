"""Fit, cross-validate, search and evaluate, each into a run's folder."""
