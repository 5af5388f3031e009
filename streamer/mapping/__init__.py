"""Running a mapping on columns: what each value means, and which rows count."""
