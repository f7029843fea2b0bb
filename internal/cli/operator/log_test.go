package operator

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/base/input"
)

func TestTheLogLeavesOutWhatAnErrorQuotes(t *testing.T) {
	for err, want := range map[error]string{
		errors.New("the store's disk is full"):                                       "the store's disk is full",
		fmt.Errorf("read the name %q: damaged", `Ada "the Countess" Lovelace`):       "read the name …: damaged",
		errors.New("a node already has `name` = 'Ada O'Lovelace'"):                   "a node already has …",
		errors.New(`cut short at "Ada Lovel`):                                        "cut short at …",
		fmt.Errorf("load: %w", input.Errorf("Ada Lovelace is not one of the names")): "a fault in a user's input",
	} {
		for _, format := range []string{"text", "json"} {
			var log strings.Builder
			h, optionsErr := (&logOptions{format, "info"}).handler(&log)
			if optionsErr != nil {
				t.Fatal(optionsErr)
			}
			slog.New(h).With("tenant", "shop").Error("a call failed", "error", err)
			if !strings.Contains(log.String(), `"`+want+`"`) || strings.Contains(log.String(), "Lovel") {
				t.Errorf("%v: logged %s, want %q", err, &log, want)
			}
		}
	}
}
