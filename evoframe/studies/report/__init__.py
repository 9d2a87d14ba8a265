"""These modules turn stored runs into statistics, tables and documents."""
