"""Turn what the analysis saw into findings."""
