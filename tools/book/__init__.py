"""Execute the chapters, compare them with the reference, and build the site."""
