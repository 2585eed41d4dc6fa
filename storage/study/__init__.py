"""The folder of a study: its files, and the work that a run resumes from."""
