"""MinimalesLLM's run, and the report that it prints."""
