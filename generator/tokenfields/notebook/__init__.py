"""What a notebook calls: results that show themselves, and can be saved as pages."""
