"""Model declarations: one TOML file for each model."""
