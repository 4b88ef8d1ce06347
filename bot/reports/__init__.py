"""What people are shown of the store, by the command line, the API and the pages. It only reads."""
