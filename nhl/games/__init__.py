"""The games table, the clubs and the calendar: the nouns that everything else uses."""
