"""The certificate of Maximal Margin Labeling, from set counts."""
