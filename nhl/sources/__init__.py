"""Getting games: the bundle, the NHL's API and users' files, merged and cut at a morning."""
