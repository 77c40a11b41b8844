"""Label an issue; get a pull request whose claims were checked by the host."""
