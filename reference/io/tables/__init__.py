"""Formats with named columns or delimited rows: CSV, TSV, JSON Lines and ARFF."""
