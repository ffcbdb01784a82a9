"""Show the follow-up panel and the history editor."""
