"""The sections of the report, a module each. `section.py` says what such a module holds."""
