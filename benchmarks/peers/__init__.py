"""The other programs, configured as their own users would for speed."""
