"""What any layer needs: text, templates, concurrency and tools."""
