"""What the page teaches: the demos, the tour, the essay's phrases and the panels, each with its evidence."""
