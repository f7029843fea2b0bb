package input_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/precept-graph/precept/internal/base/input"
)

func TestLinesEndInAnyWay(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		var got string
		for line, err := range input.Lines("f", iotest.OneByteReader(strings.NewReader(strings.ReplaceAll("one$$ two $three$", "$", end)))) {
			got += fmt.Sprintf("%d %s %v, ", line.Number, line.Text, err)
		}
		if got != "1 one <nil>, 3 two <nil>, 4 three <nil>, " {
			t.Errorf("%q gave %s", end, got)
		}
	}
}
