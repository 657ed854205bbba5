"""The fits and risks that plots need beyond a run's own results, returned as frozen data."""
