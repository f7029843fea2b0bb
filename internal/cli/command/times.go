package command

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/value"
)

// DurationFlag adds a flag that sets a field to a duration above zero, such as 90m or 30d.
func DurationFlag(cmd *cobra.Command, field **durationpb.Duration, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) error {
		d, err := value.ParseDuration(text)
		if err == nil && d <= 0 {
			return errors.New("give a duration above zero")
		}
		*field = durationpb.New(d)
		return err
	})
}

// TimeFlag adds a flag that sets a field to a time, written as a date, a timestamp, or how long ago, such as 7d.
func TimeFlag(cmd *cobra.Command, field **timestamppb.Timestamp, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) error {
		if ago, err := value.ParseDuration(text); err == nil && ago >= 0 {
			*field = timestamppb.New(time.Now().Add(-ago))
			return nil
		}
		at, err := value.ParseInstant(text)
		if err != nil || at == value.Always {
			return errors.New("write a date, a timestamp such as 2026-03-01T10:00:00Z, or how long ago, such as 7d")
		}
		*field = timestamppb.New(at.Time())
		return nil
	})
}
