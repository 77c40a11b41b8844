"""After the merge: ideas, shared files, lessons and proposed skills."""
