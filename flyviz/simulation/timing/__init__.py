"""The one timing model, behind both a report's estimates and the model device. It measures nothing."""
