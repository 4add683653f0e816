"""Anthropic's Messages API and its batch jobs."""
