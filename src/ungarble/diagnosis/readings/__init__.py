"""The ways in which an array may hold pictures, weighed without any search for a repair."""
