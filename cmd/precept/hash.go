package main

import (
	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/cli/show"
)

func hashCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hash TEXT",
		Short: "Print the id that a map's hash() makes of an email or other text",
		Args:  oneArgument("the text"),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := hashKey(cmd).ID(args[0])
			if err != nil {
				return err
			}
			return show.Lines(cmd.OutOrStdout(), id)
		},
	}
}

func hashKey(cmd *cobra.Command) ingest.HashKey {
	return lastingKey{hashVariable, "hash.key", "hashed ids", "keep a copy, since the same ids cannot be made without it"}.reader(cmd)
}
