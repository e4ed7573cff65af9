"""Other tools' saved results, and the presets that say what each tool minimises."""
