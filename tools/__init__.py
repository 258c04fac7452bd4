"""Scripts that build and check the book. They are not part of the package."""
