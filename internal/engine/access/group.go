package access

// CheckGroup refuses a text that cannot name a group of reviewers.
func CheckGroup(name string) error { return checkLabel("groups", name) }
