package archive

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A file has a line with the version of the layout, a random salt, and then its messages. Each is compressed,
// encrypted with AES-256-GCM, and has its length before it. The file's own key is derived from the secret,
// the salt and its name, so it cannot be read under another name. A message's nonce is its position.
const (
	firstWords  = "precept copy "
	firstLine   = firstWords + "1\n"
	saltBytes   = 32
	lengthBytes = 4
)

var errUnreadable = errors.New("it is damaged, or was not written by Precept with this " + KeyVariable)

func (a *Archive) cipher(name string, salt []byte) cipher.AEAD {
	// None of these fails with a key of 32 bytes.
	key, _ := hkdf.Key(sha256.New, a.secret, salt, firstLine+name, 32)
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCM(block)
	return aead
}

func nonce(position int) []byte {
	return binary.BigEndian.AppendUint32(make([]byte, 8), uint32(position))
}

func (a *Archive) encrypt(name string, messages ...proto.Message) []byte {
	salt := make([]byte, saltBytes)
	rand.Read(salt)
	aead, data := a.cipher(name, salt), append([]byte(firstLine), salt...)
	for i, m := range messages {
		compressed := s2.Encode(nil, record.Encode(m))
		data = binary.BigEndian.AppendUint32(data, uint32(len(compressed)+aead.Overhead()))
		data = aead.Seal(data, nonce(i), compressed, nil)
	}
	return data
}

// decrypt reads a file's first messages.
func (a *Archive) decrypt(name string, data []byte, messages ...proto.Message) error {
	unreadable := fmt.Errorf("%s: %w", a.path(name), errUnreadable)
	data, isOurs := bytes.CutPrefix(data, []byte(firstLine))
	if !isOurs && bytes.HasPrefix(data, []byte(firstWords)) {
		return fmt.Errorf("%s has a layout that this release does not know; upgrade Precept", a.path(name))
	} else if !isOurs || len(data) < saltBytes {
		return unreadable
	}
	aead, data := a.cipher(name, data[:saltBytes]), data[saltBytes:]
	for i, m := range messages {
		if len(data) < lengthBytes || uint64(len(data)-lengthBytes) < uint64(binary.BigEndian.Uint32(data)) {
			return unreadable
		}
		end := lengthBytes + int(binary.BigEndian.Uint32(data))
		plain, err := aead.Open(nil, nonce(i), data[lengthBytes:end], nil)
		if err == nil {
			plain, err = s2.Decode(nil, plain)
		}
		if err != nil || proto.Unmarshal(plain, m) != nil {
			return unreadable
		}
		data = data[end:]
	}
	return nil
}

func (a *Archive) read(ctx context.Context, name string, messages ...proto.Message) (version string, _ error) {
	data, version, err := a.bucket.Read(ctx, a.path(name))
	if err != nil {
		return "", err
	}
	return version, a.decrypt(name, data, messages...)
}

func (a *Archive) create(ctx context.Context, name string, messages ...proto.Message) error {
	return a.bucket.Create(ctx, a.path(name), a.encrypt(name, messages...))
}

func (a *Archive) replace(ctx context.Context, name, version string, m proto.Message) error {
	return a.bucket.Replace(ctx, a.path(name), a.encrypt(name, m), version)
}

func copied(rec store.Record) *storedv1.CopiedRecord {
	return &storedv1.CopiedRecord{Key: rec.Key, Label: rec.Label, Body: rec.Body}
}

func stored(r *storedv1.CopiedRecord) store.Record {
	return store.Record{Key: r.GetKey(), Label: r.GetLabel(), Body: r.GetBody()}
}

func isEntry(label string) bool { return label == record.LabelEntry || label == record.LabelDecision }
