"""Do the stored results belong to this corpus and oracle, and do they meet the thresholds?"""
