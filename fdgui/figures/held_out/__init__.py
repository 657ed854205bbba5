"""The side tabs of real data: predictions for rows that a fit did not see."""
