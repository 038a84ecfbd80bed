# Storage.
