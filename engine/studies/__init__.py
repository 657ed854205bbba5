"""An experiment repeated on fresh samples."""
