"""The pipeline analyser. `loading.py` is its way in."""
