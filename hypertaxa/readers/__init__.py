"""Reading genomes, models and tables into a cohort. Formats are recognised by their content."""
