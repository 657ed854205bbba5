"""The bundle's main script."""

from fdgui.__main__ import main_windowed

main_windowed()
