"""Files: one table reader, one vocabulary of column names, and one versioned store."""
