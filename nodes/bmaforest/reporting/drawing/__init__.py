"""The report's charts, pictures and tables."""
