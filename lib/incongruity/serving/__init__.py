"""One model for use: training it, saving it, and scoring new posts with it."""
