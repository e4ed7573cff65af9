"""All that it takes to run the printed programs: size limits, scaling and solver workarounds."""
