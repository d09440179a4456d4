"""Views of studies. Importing this registers them."""

from flyviz.views.studies import comparisons as comparisons
from flyviz.views.studies import figures as figures
from flyviz.views.studies import tables as tables
