"""The NPZ and TOML files of NICE Toolbox."""
