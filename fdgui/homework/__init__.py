"""Homework: a sample of their own for each student, and grades from the truth."""
