"""Making and submitting records."""
