"""What people look at: a run's report, plots and explanations."""
