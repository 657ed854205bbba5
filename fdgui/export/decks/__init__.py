"""Every scene in one file: a PDF, PowerPoint slides, Beamer source or an HTML handout."""
