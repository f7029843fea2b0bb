package main

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/go-containerregistry/pkg/name"
	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// user is the id of the image's user and of its group.
const user = 65532

// A layer is the files of the image that one user owns. The Dockerfile copies each from the folder of its name.
type layer struct {
	name  string
	owner int
	files []file
}

// imageLayers returns all that is in the image. The time zones are in the binary.
func imageLayers(binary []byte) ([]layer, error) {
	const folder = fs.ModeDir | 0o755
	system := []file{
		{"precept", 0o755, binary},
		{"etc", folder, nil},
		{"etc/passwd", 0o644, fmt.Appendf(nil, "nonroot:x:%d:%[1]d::/data:/sbin/nologin\n", user)},
		{"etc/group", 0o644, fmt.Appendf(nil, "nonroot:x:%d:\n", user)},
		{"etc/ssl", folder, nil},
		{"etc/ssl/certs", folder, nil},
		{"etc/ssl/certs/ca-certificates.crt", 0o644, authorities()},
		{"packs", folder, nil},
	}
	seed := os.DirFS("seed")
	err := fs.WalkDir(seed, "refunds", func(name string, entry fs.DirEntry, err error) error {
		f := file{name: path.Join("packs", name), mode: folder}
		if err == nil && !entry.IsDir() {
			f.mode = 0o644
			f.data, err = fs.ReadFile(seed, name)
		}
		system = append(system, f)
		return err
	})
	return []layer{{"root", 0, system}, {"user", user, []file{{"data", folder, nil}, {"tmp", folder, nil}}}}, err
}

// authorities returns Mozilla's roots, as Go publishes them. The building host's own may include its company's.
func authorities() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil { // a PEM file cannot say that a root is trusted only in part
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

// writeImageFiles writes each layer to a folder of its own.
func writeImageFiles(dir string, t target) error {
	binary, err := compile(t)
	if err != nil {
		return err
	}
	layers, err := imageLayers(binary)
	if err != nil {
		return err
	}
	for _, l := range layers {
		err = os.MkdirAll(filepath.Join(dir, l.name), 0o755)
		for i := 0; err == nil && i < len(l.files); i++ {
			if f := l.files[i]; f.mode.IsDir() {
				err = os.Mkdir(filepath.Join(dir, l.name, f.name), f.mode.Perm())
			} else {
				err = os.WriteFile(filepath.Join(dir, l.name, f.name), f.data, f.mode)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeImage writes the image in the format that docker load, podman load and crane push read.
func writeImage(to string, t target, binary []byte) error {
	config, err := readSettings("Dockerfile")
	if err != nil {
		return err
	}
	config.Labels = map[string]string{"org.opencontainers.image.title": "precept", "org.opencontainers.image.version": t.version}
	image, err := mutate.ConfigFile(empty.Image, &oci.ConfigFile{
		OS: t.os, Architecture: t.arch, Created: oci.Time{Time: timestamp()}, Config: config, RootFS: oci.RootFS{Type: "layers"},
	})
	if err != nil {
		return err
	}
	layers, err := imageLayers(binary)
	for i := 0; err == nil && i < len(layers); i++ {
		image, err = layers[i].appendTo(image)
	}
	if err != nil {
		return err
	}
	tag, err := name.NewTag("precept:" + t.version)
	if err != nil {
		return err
	}
	return tarball.WriteToFile(to, tag, image)
}

func (l layer) appendTo(image oci.Image) (oci.Image, error) {
	var archive bytes.Buffer
	if err := writeTarGz(&archive, l.files, l.owner); err != nil {
		return nil, err
	}
	packed, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil })
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, packed)
}

// readSettings reads the last stage of the Dockerfile. It refuses what it would otherwise leave out of the image.
func readSettings(dockerfile string) (config oci.Config, _ error) {
	text, err := os.ReadFile(dockerfile)
	if err != nil {
		return config, err
	}
	_, stage, found := strings.Cut(string(text), "\nFROM scratch")
	if !found {
		return config, fmt.Errorf("%s: the last stage must be FROM scratch", dockerfile)
	}
	config.Volumes, config.ExposedPorts = map[string]struct{}{}, map[string]struct{}{}
	for line := range strings.Lines(stage) {
		line = strings.TrimSpace(line)
		switch instruction, rest, _ := strings.Cut(line, " "); {
		case line == "", line[0] == '#', instruction == "COPY" && strings.Contains(rest, " /image/"):
		case instruction == "USER":
			config.User = rest
		case instruction == "ENV":
			config.Env = append(config.Env, strings.Fields(rest)...)
		case instruction == "EXPOSE":
			config.ExposedPorts[rest+"/tcp"] = struct{}{}
		case instruction == "VOLUME":
			config.Volumes[rest] = struct{}{}
		case instruction == "ENTRYPOINT":
			err = json.Unmarshal([]byte(rest), &config.Entrypoint)
		case instruction == "CMD":
			err = json.Unmarshal([]byte(rest), &config.Cmd)
		default:
			return config, fmt.Errorf("%s: %q would not reach the image; add files in deploy/release/image.go", dockerfile, line)
		}
		if err != nil {
			return config, fmt.Errorf("%s: %q: %w; write a JSON list", dockerfile, line, err)
		}
	}
	return config, nil
}
