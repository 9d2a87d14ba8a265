"""A report's figures. They are planned as plain data, which workers then draw."""
