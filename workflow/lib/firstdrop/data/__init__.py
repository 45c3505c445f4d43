"""Users' and published files, turned into questions and passages."""
