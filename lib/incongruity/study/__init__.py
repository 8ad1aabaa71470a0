"""The study: which models run on which data under which settings, and the notebooks that show it."""

import warnings

# In a notebook, tqdm would ask for widgets. The progress bars are meant to be text.
warnings.filterwarnings("ignore", "IProgress not found")
