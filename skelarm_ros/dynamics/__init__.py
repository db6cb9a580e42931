"""The mathematics, as plain numpy that runs on numbers and on traced symbols alike."""
