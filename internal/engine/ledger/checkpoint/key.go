package checkpoint

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

// A Signer signs for one log. Its key has the name of that log's origin.
type Signer struct {
	// Key is the verifier key, which is public.
	Key    string
	signer note.Signer
}

// NewSigner derives a log's key from a secret, so that replicas agree on it and no two logs share one.
func NewSigner(secret []byte, origin string) (*Signer, error) {
	seed, err := hkdf.Key(sha256.New, secret, nil, "checkpoints of "+origin, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	private, public, err := note.GenerateKey(bytes.NewReader(seed), origin)
	if err != nil {
		return nil, err
	}
	signer, err := note.NewSigner(private)
	return &Signer{Key: public, signer: signer}, err
}

// Sign returns a text, which must end with a newline, as a signed note.
func (s *Signer) Sign(text string) (string, error) {
	signed, err := note.Sign(&note.Note{Text: text}, s.signer)
	return string(signed), err
}

// Keys are the verifier keys that somebody trusts.
type Keys []note.Verifier

// Add trusts one more key.
func (k *Keys) Add(key string) error {
	v, err := note.NewVerifier(strings.TrimSpace(key))
	if err != nil {
		return errors.New("it is not a verifier key; give one as `precept checkpoint key` printed it")
	}
	for _, other := range *k {
		if other.Name() == v.Name() && other.KeyHash() == v.KeyHash() { // package note would refuse a duplicate as ambiguous
			return nil
		}
	}
	*k = append(*k, v)
	return nil
}

// Open returns the text of a note that one of the keys has signed in the name of an origin.
func (k Keys) Open(signed, origin string) (string, error) {
	var named []note.Verifier
	for _, v := range k {
		if v.Name() == origin {
			named = append(named, v)
		}
	}
	if len(named) == 0 {
		return "", fmt.Errorf("it is of %s, and the key is another log's", origin)
	}
	n, err := note.Open([]byte(signed), note.VerifierList(named...))
	if _, unknown := errors.AsType[*note.UnverifiedNoteError](err); unknown {
		return "", errors.New("it was signed with another key")
	} else if err != nil {
		return "", errors.New("its signature is wrong, so it was altered")
	}
	return n.Text, nil
}

// unverifiedText returns the text of a note, whoever signed it.
func unverifiedText(signed string) (string, error) {
	_, err := note.Open([]byte(signed), nil)
	if unverified, ok := errors.AsType[*note.UnverifiedNoteError](err); ok {
		return unverified.Note.Text, nil
	}
	return "", err
}
