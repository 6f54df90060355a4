"""Plain torch networks, and fitted estimators stored as arrays."""
