"""The API, one resource to a file. Every file here is loaded, so a new one needs no other change."""
