"""Data sets and icons that ship with fdgui."""
