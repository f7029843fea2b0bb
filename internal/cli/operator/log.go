package operator

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/base/input"
)

type logOptions struct{ format, level string }

func logFlags(cmd *cobra.Command) *logOptions {
	o := &logOptions{}
	cmd.Flags().StringVar(&o.format, "log-format", "text", "write the log to stderr in this `format`: text or json")
	cmd.Flags().StringVar(&o.level, "log-level", "info", "the least `level` to log: debug, which has a line for each call, info, warn or error")
	return o
}

// start sets up the process's log.
func (o *logOptions) start(cmd *cobra.Command) error {
	h, err := o.handler(cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	slog.SetDefault(slog.New(h))
	if o.format == "json" {
		cmd.SetErr(warningLogger{})
	}
	return nil
}

func (o *logOptions) handler(out io.Writer) (slog.Handler, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(o.level)) != nil {
		return nil, fmt.Errorf("--log-level %q is not a level; choose from debug, info, warn, error", o.level)
	}
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if err, ok := a.Value.Any().(error); ok {
			return slog.String(a.Key, redactedText(err))
		}
		return a
	}}
	switch o.format {
	case "text":
		return slog.NewTextHandler(out, options), nil
	case "json":
		return slog.NewJSONHandler(out, options), nil
	}
	return nil, fmt.Errorf("--log-format %q is not a format; choose from text, json", o.format)
}

// redactedText returns an error's text without values, since the log outlives an erasure. An error in a user's input
// may hold a value anywhere, so all its text is dropped. Any other error, ours or a driver's, has its values in quotes.
// A value may itself hold quotes, so everything from the first quote to the last is dropped.
func redactedText(err error) string {
	const quotes = "\"'`“”"
	if _, ok := errors.AsType[*input.Error](err); ok {
		return "a fault in a user's input"
	}
	text := err.Error()
	for at, r := range text {
		if strings.ContainsRune(quotes, r) && (r != '\'' || at == 0 || !isLetter(text[at-1])) { // not an apostrophe
			rest := text[at+len(string(r)):]
			last := strings.LastIndexAny(rest, quotes)
			if last < 0 {
				return text[:at] + "…"
			}
			return text[:at] + "…" + strings.TrimLeft(rest[last:], quotes)
		}
	}
	return text
}

func isLetter(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }

// A warningLogger puts what a command would print to stderr in the log, so that each line there is JSON.
type warningLogger struct{}

func (warningLogger) Write(text []byte) (int, error) {
	for line := range strings.Lines(string(text)) {
		slog.Warn("at the start", "warning", errors.New(strings.TrimPrefix(strings.TrimSpace(line), "warning: ")))
	}
	return len(text), nil
}
