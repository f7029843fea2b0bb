package ingest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
)

// A HashKey returns the secret with which a map's hash() makes ids. It is called only when one is needed.
type HashKey func() ([]byte, error)

// A hashed id is "hk", a fingerprint of its key (the mark), a hyphen and the hash, all in hexadecimal.
const (
	hashPrefix = "hk"
	markBytes  = 3
	hashBytes  = 16
	markLength = len(hashPrefix) + 2*markBytes
)

// ID returns the id that a map's hash() makes of a text, whatever its letter case, its invisible characters and the space around it.
func (k HashKey) ID(text string) (string, error) { return k.hasher()(text) }

// hasher returns [HashKey.ID] for one goroutine to call often.
func (k HashKey) hasher() func(string) (string, error) {
	var mac hash.Hash
	var mark string
	sum := func(text string, length int) string {
		mac.Reset()
		mac.Write([]byte(text))
		return hex.EncodeToString(mac.Sum(nil)[:length])
	}
	return func(text string) (string, error) {
		if k == nil {
			return "", input.Errorf("the map uses hash(), and there is no key; set PRECEPT_HASH_KEY")
		}
		if mac == nil {
			key, err := k()
			if err != nil {
				return "", input.Errorf("the map uses hash(): %v", err)
			}
			mac = hmac.New(sha256.New, key)
			mark = hashPrefix + sum("", markBytes)
		}
		if text = norm.NFC.String(strings.ToLower(strings.TrimSpace(schema.Visible(text)))); text == "" {
			return "", errors.New("an empty text has no id")
		}
		return mark + "-" + sum(text, hashBytes), nil
	}
}

// KeyFingerprint returns the mark of the key that made an id, or "" for an id that is no hash.
func KeyFingerprint(id string) string {
	const digits = "0123456789abcdef"
	if len(id) != markLength+1+2*hashBytes || !strings.HasPrefix(id, hashPrefix) || strings.Trim(id[len(hashPrefix):], digits) != "-" {
		return ""
	}
	return id[:markLength]
}
