// Package sandbox tests `precept run` as its users run it, with the real binary, server, pack and bubblewrap.
package sandbox
