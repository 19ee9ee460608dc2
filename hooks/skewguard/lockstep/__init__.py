"""Do a corpus and its oracle manifest belong together?"""
