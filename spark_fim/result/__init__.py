"""The result of mining, and its saved form."""
