"""Widgets that edit one field each, and the forms built from them."""
