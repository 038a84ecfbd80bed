# The client library, sources and CLI.
