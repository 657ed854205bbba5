"""File writing, and the scene embedded in an exported figure."""
