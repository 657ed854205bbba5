"""The workspace's immutable state, its events and their reducer. No Qt imports."""
