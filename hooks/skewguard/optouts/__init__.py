"""Has every way around the gate been put before its code owners?"""
