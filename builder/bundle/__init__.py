"""One file that carries recipes, images and weights to a site with no network."""
