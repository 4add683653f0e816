"""Google's Gemini API and its batch jobs."""
