"""Values to codes and back, and the Arrow types and tables that hold the values."""
