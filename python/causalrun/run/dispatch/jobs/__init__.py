"""Submitting and collecting batch jobs, so that a crash at any step loses nothing and pays nothing twice."""
