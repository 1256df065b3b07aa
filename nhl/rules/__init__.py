"""The league's rules: standings, tie-breaks, brackets, clinching and the draft lottery."""
