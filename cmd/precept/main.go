// Precept decides whether an AI agent's action is right, and can prove its answer later.
package main

import (
	"os"

	"github.com/precept-graph/precept/internal/cli"
)

func main() { os.Exit(cli.Main()) }
