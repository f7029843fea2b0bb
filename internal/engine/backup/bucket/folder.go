package bucket

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// A folder is a bucket in the file system. The writers in each of its folders take turns by a lock, and
// share one temporary file. So what a crash leaves there is overwritten, and no erased value stays behind in it.
type folder string

const lockFile, temporaryFile = ".lock", ".new"

func (f folder) path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

func (f folder) Read(_ context.Context, name string) ([]byte, string, error) {
	data, err := os.ReadFile(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", fmt.Errorf("%s: %w", name, ErrNotFound)
	}
	return data, fmt.Sprintf("%x", sha256.Sum256(data)), err
}

func (f folder) ReadStart(_ context.Context, name string, n int) ([]byte, error) {
	file, err := os.Open(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", name, ErrNotFound)
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it is only read
	return io.ReadAll(io.LimitReader(file, int64(n)))
}

func (f folder) Create(_ context.Context, name string, data []byte) error {
	return f.locked(name, func(path string) error {
		if _, err := os.Lstat(path); err == nil {
			return ErrChanged
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return writeFile(path, data)
	})
}

func (f folder) Replace(ctx context.Context, name string, data []byte, version string) error {
	return f.locked(name, func(path string) error {
		if _, found, err := f.Read(ctx, name); err != nil {
			return err
		} else if found != version {
			return ErrChanged
		}
		return writeFile(path, data)
	})
}

func (f folder) DropOldVersions(_ context.Context, name string) error {
	return f.locked(name, func(path string) error { return remove(filepath.Join(filepath.Dir(path), temporaryFile)) })
}

func (f folder) Delete(_ context.Context, name string) error { return remove(f.path(name)) }

func (f folder) List(_ context.Context, name string) (names []string, _ error) {
	entries, err := os.ReadDir(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), ".") {
			names = append(names, e.Name())
		}
	}
	return names, err
}

// locked calls use with a file's path, while no other process writes in its folder.
func (f folder) locked(name string, use func(path string) error) error {
	path := f.path(name)
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	unlock, err := lockedfile.MutexAt(filepath.Join(filepath.Dir(path), lockFile)).Lock()
	if err != nil {
		return err
	}
	defer unlock()
	return use(path)
}

// makeFolder makes a folder and those above it, durably.
func makeFolder(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	} else if err := makeFolder(parent); err != nil {
		return err
	} else if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(parent)
}

func writeFile(path string, data []byte) error {
	temporary := filepath.Join(filepath.Dir(path), temporaryFile)
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		return errors.Join(err, remove(temporary))
	}
	return syncFolder(filepath.Dir(path))
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" { // it cannot sync a folder
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
