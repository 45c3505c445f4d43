"""The replies of the model under test."""
