"""Compiled routines that the methods share."""
