"""Measure and tune: data sets, scoring, baselines, tuning and reports."""
