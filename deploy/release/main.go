// Release builds Precept for each platform: an archive, for Linux a container image too, and their checksums.
// Run it in the repository's root. It needs no container daemon and no base image, and publishes nothing.
//
//	go run ./deploy/release -version v0.2.0
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/mod/semver"
)

const allPlatforms = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"

func main() {
	version := flag.String("version", "", "the release's `version`, such as v0.2.0")
	out := flag.String("out", "dist", "the `folder` to write to, which must be new or empty")
	platforms := flag.String("platforms", allPlatforms, "a `list` of what to build for")
	files := flag.String("files", "", "only write the image's files to this `folder`, for the Dockerfile")
	flag.Parse()

	var err error
	switch {
	case flag.NArg() > 0:
		err = fmt.Errorf("%q is no flag; give the version as in -version v0.2.0", flag.Arg(0))
	case semver.Canonical(*version) != *version, *version == "" && *files == "":
		err = fmt.Errorf("-version %q is not a version; write it like v0.2.0 or v0.2.0-rc.1", *version)
	case *files != "":
		err = writeImageFiles(*files, target{*version, "linux", runtime.GOARCH})
	default:
		err = release(*out, *version, strings.Split(*platforms, ","))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// A target is one version on one platform.
type target struct{ version, os, arch string }

func (t target) name() string { return "precept_" + t.version + "_" + t.os + "_" + t.arch }

// release writes the checksums last, so a folder that has them is whole.
func release(out, version string, platforms []string) error {
	var targets []target
	for _, platform := range platforms {
		system, arch, _ := strings.Cut(platform, "/")
		if system == "" || arch == "" {
			return fmt.Errorf("-platforms: %q is not a platform; choose from %s", platform, allPlatforms)
		}
		targets = append(targets, target{version, system, arch})
	}
	if left, _ := os.ReadDir(out); len(left) > 0 {
		return fmt.Errorf("%s is not empty; remove it, or name another folder with -out", out)
	} else if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	for _, t := range targets {
		binary, err := compile(t)
		if err == nil {
			err = writeArchive(out, t, binary)
		}
		if err == nil && t.os == "linux" {
			err = writeImage(filepath.Join(out, t.name()+".image.tar"), t, binary)
		}
		if err != nil {
			return fmt.Errorf("%s/%s: %w", t.os, t.arch, err)
		}
	}
	return writeChecksums(out)
}

// compile returns a binary that needs no C library.
func compile(t target) (_ []byte, err error) {
	if _, err := os.Stat("cmd/precept"); err != nil {
		return nil, errors.New("there is no cmd/precept here; run this in the repository's root")
	}
	dir, err := os.MkdirTemp("", "precept-release")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	path := filepath.Join(dir, "precept")
	linker := "-ldflags=-s -w -X github.com/precept-graph/precept/internal/cli/operator.release=" + t.version
	cmd := exec.Command("go", "build", "-trimpath", linker, "-o", path, "./cmd/precept")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+t.os, "GOARCH="+t.arch)
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("go build: %w", err)
	}
	return os.ReadFile(path)
}

// writeChecksums lists a folder's files as sha256sum does, and prints that list.
func writeChecksums(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var sums []byte
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), entry.Name())
	}
	fmt.Print(string(sums))
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), sums, 0o644)
}
