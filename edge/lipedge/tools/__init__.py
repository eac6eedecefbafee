"""The work behind the commands that measure, check, record and teach."""
