package record

import (
	"crypto/rand"
	"crypto/sha256"
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const saltSize = 16

// Seal adds a value to p under a new salt, and returns the hash that stands in for it.
func Seal(p *storedv1.Personal, value string) []byte {
	s := &storedv1.Secret{Salt: make([]byte, saltSize), Value: value}
	rand.Read(s.Salt)
	p.Secrets = append(p.Secrets, s)
	sum := sealOf(s)
	return sum[:]
}

// Unseal returns the value behind a seal. It reports false for one that was erased or altered.
func Unseal(p *storedv1.Personal, seal []byte) (string, bool) {
	for _, s := range p.GetSecrets() {
		if MatchesSeal(seal, s) {
			return s.GetValue(), true
		}
	}
	return "", false
}

// MatchesSeal reports whether a seal is that of a secret. A salt of another length could take in the start of the value.
func MatchesSeal(seal []byte, s *storedv1.Secret) bool {
	sum := sealOf(s)
	return len(s.GetSalt()) == saltSize && string(sum[:]) == string(seal)
}

func sealOf(s *storedv1.Secret) [sha256.Size]byte {
	return sha256.Sum256([]byte(string(s.GetSalt()) + s.GetValue()))
}

// NeedsSeal reports whether a value is stored beside its entry, so that it can be erased.
func NeedsSeal(v *storedv1.Value) bool { return v.GetPersonal() || v.GetFreeText() }

// SealedValues yields each value of a decision that is [NeedsSeal], the arguments first.
func SealedValues(d *storedv1.Decision) iter.Seq[*storedv1.Value] {
	return func(yield func(*storedv1.Value) bool) {
		if args := d.GetRequest().GetArgs(); NeedsSeal(args) && !yield(args) {
			return
		}
		forEachMessage(d, func(v *storedv1.Value) bool { return !NeedsSeal(v) || yield(v) }) // ranging over Messages would allocate
	}
}

// Messages yields each value of a decision but its arguments: messages, their parts, causes, and the values of changes.
func Messages(d *storedv1.Decision) iter.Seq[*storedv1.Value] {
	return func(yield func(*storedv1.Value) bool) { forEachMessage(d, yield) }
}

func forEachMessage(d *storedv1.Decision, yield func(*storedv1.Value) bool) {
	more := true
	visit := func(values ...*storedv1.Value) {
		for _, v := range values {
			more = more && (v == nil || yield(v))
		}
	}
	for _, reasons := range [][]*storedv1.Reason{d.GetReasons(), d.GetObserved().GetReasons(), d.GetShadow().GetReasons()} {
		for _, r := range reasons {
			visit(r.GetMessage())
		}
	}
	for _, changes := range [][]*storedv1.Change{d.GetChanges(), d.GetRedemption().GetChanges(), d.GetProposedChanges()} {
		for _, c := range changes {
			visit(c.GetValue())
		}
	}
	for _, policies := range [][]*storedv1.PolicyResult{d.GetPolicies(), d.GetShadow().GetPolicies()} {
		for _, p := range policies {
			visit(p.GetWhyUnknown())
			for _, v := range p.GetVersions() {
				visit(v.GetWhyUnknown())
				for _, r := range v.GetRules() {
					visit(r.GetWhyUnknown(), r.GetWhyGuardUnknown())
					visit(r.GetValues()...)
				}
			}
		}
	}
}

// sealDecision moves a decision's personal values and free text to p, and leaves seals in their place.
// It returns the one seal of its other texts, or nil, and a function that puts everything back.
func sealDecision(d *storedv1.Decision, p *storedv1.Personal) (textsSeal []byte, unseal func(), err error) {
	values := slices.Collect(SealedValues(d))
	for _, v := range values {
		v.Seal, v.Text = Seal(p, v.GetText()), ""
	}
	p.PlainArgs = d.GetRequest().GetArgs().GetFreeText()

	restoreTexts := func() {}
	readsMayQuote := len(values) > 0 && slices.ContainsFunc(d.GetReads(), mayHoldText)
	if readsMayQuote || slices.ContainsFunc(d.GetObligations(), (*storedv1.Obligation).GetFreeText) {
		textsSeal, restoreTexts, err = sealTexts(p, textFields(d, true))
	}
	return textsSeal, func() {
		restoreTexts()
		for i, v := range values {
			v.Seal, v.Text = nil, p.GetSecrets()[i].GetValue()
		}
	}, err
}

// SealsOf returns the seals of an entry that has not been unsealed.
func SealsOf(e *Entry) (seals [][]byte) {
	for v := range SealedValues(e.GetDecision()) {
		seals = append(seals, v.GetSeal())
	}
	if e.GetTextsSeal() != nil {
		seals = append(seals, e.GetTextsSeal())
	}
	return seals
}

// Expires reports whether an entry loses its sealed values once it is older than the retention period.
func Expires(e *storedv1.Entry) bool { return e.GetDecision() != nil || e.GetVote() != nil }

// Erased reports whether a value of an [Entry] is gone.
func Erased(v *storedv1.Value) bool { return len(v.GetSeal()) > 0 }

// Args returns the JSON of an [Entry]'s request: where its arguments were erased, what outlives that.
func Args(r *storedv1.Request) string {
	if Erased(r.GetArgs()) {
		return r.GetArgsAfterErasure()
	}
	return r.GetArgs().GetText()
}

// CanonicalJSON returns JSON without its spacing, escapes and order of keys, but with
// every digit. Text that is not JSON stays as it is.
func CanonicalJSON(json string) string {
	v := jsontext.Value(json)
	if v.Format(jsontext.ReorderRawObjects(true)) != nil {
		return json
	}
	return string(v)
}
