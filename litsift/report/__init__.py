"""The collection report: one HTML page with the analyses of Leaman et al. and Kartchner et al."""
