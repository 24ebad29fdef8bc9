# Every key has the default in docs/models.md.
{}
