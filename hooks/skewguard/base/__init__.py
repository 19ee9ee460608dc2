"""What every package uses: errors, findings, the table of rules, hashes and patterns."""
