"""Everything that needs no torch: samples, formats, scenes, engines and the command line."""
