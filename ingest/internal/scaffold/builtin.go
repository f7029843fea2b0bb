package scaffold

import (
	"regexp"
	"strings"
)

const sourcesFile = "sources.yaml"

// A built-in schema's lag is long enough for the system's exports, which a tenant's own "add" may rely on.
// liveLag is that of a starter that reads the system's API, and whose policy makes its own allowance for exports.
const liveLag = "lag: 5s}   # its API shows an action at once, and its events are dated to the second"

var lagOfSource = regexp.MustCompile(`(?m)lag: \w+\}$`)

// fitToMap keeps a built-in pack's sources file only if that reads with the map that was asked for.
func fitToMap(files map[string]string, name string) {
	if !strings.Contains(files[sourcesFile], "map: "+name) {
		delete(files, sourcesFile)
		return
	}
	files["schema.yaml"] = lagOfSource.ReplaceAllLiteralString(files["schema.yaml"], liveLag)
}
