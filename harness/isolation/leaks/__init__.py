"""Notice what a run changed outside its own work, so that the human can be warned."""
