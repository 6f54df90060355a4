"""Classifiers that are fitted in one go, then kept and run as arrays."""
