"""OpenAI's two formats and its batch jobs, and the servers that speak its Chat format."""
