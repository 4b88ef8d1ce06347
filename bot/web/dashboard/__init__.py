"""The dashboard. Its pages show `bot.reports`, and its forms send the same inputs as commands."""
