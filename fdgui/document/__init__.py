"""The document: its schema, serialization, edit rules and undo history."""
