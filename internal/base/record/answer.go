package record

import (
	"encoding/hex"

	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A live source's answer is stored as a load. But its facts are kept together, and not with their nodes'
// other facts: a decision reads only its own answers, however often a row has changed before.

// AnswerPrefix starts the keys of those facts. No type's name starts as it ends.
const AnswerPrefix = FactPrefix + "@"

const answerIDBytes = 13

// AnswerID returns the id of an answer's load, given a new id for an ordinary one.
func AnswerID(load []byte) []byte { return append(load, make([]byte, answerIDBytes-len(load))...) }

// IsAnswer reports whether a load's id is that of a live source's answer.
func IsAnswer[ID string | []byte](load ID) bool { return len(load) == answerIDBytes }

// AnswerRange returns an answer's facts, with their personal values.
func AnswerRange(load []byte) store.Range {
	return store.Prefix(AnswerPrefix + hex.EncodeToString(load) + "/")
}

// answerLinks returns the links of an answer's fact: one to each node that it names.
func answerLinks(key string, f *storedv1.Fact) (links []store.Link) {
	for _, node := range []string{f.GetNode(), f.GetTo()} {
		if node != "" && (links == nil || node != f.GetNode()) {
			links = append(links, store.Link{Type: LinkAnswered, To: NodeTarget(node), Order: key})
		}
	}
	return links
}
