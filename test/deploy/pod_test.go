//go:build deploy && linux

package deploy_test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/databases"
	"github.com/precept-graph/precept/internal/test/rig"
)

// These are the parts of a Deployment that say how its binary runs.
type (
	podSpec struct {
		Containers []containerSpec
		Volumes    []struct {
			Name      string
			ConfigMap struct{ Name string } `yaml:"configMap"`
			Secret    struct {
				Name string `yaml:"secretName"`
			}
			Claim struct {
				Name string `yaml:"claimName"`
			} `yaml:"persistentVolumeClaim"`
		}
	}
	containerSpec struct {
		Args   []string
		Env    []struct{ Name, Value string }
		Ports  []port
		Mounts []struct {
			Name     string
			Path     string `yaml:"mountPath"`
			SubPath  string `yaml:"subPath"`
			ReadOnly bool   `yaml:"readOnly"`
		} `yaml:"volumeMounts"`
		StartupProbe   probe `yaml:"startupProbe"`
		LivenessProbe  probe `yaml:"livenessProbe"`
		ReadinessProbe probe `yaml:"readinessProbe"`
	}
	port struct {
		Name          string
		ContainerPort string `yaml:"containerPort"`
	}
	probe struct {
		HTTPGet struct{ Path, Port string } `yaml:"httpGet"`
	}
)

// A pod is the chart's container, running on a real PostgreSQL.
type pod struct {
	containerSpec
	image               *container
	address, monitorURL string
}

// startPod does what a kubelet would: it gives the image the volumes, variables and arguments of the chart's Deployment.
func startPod(t *testing.T, flags ...string) *pod {
	t.Helper()
	var deployment struct {
		Spec struct{ Template struct{ Spec podSpec } }
	}
	rendered := render(t, append(flags, "--show-only=templates/deployment.yaml", "--set=store.url="+newStore(t))...)
	rig.Check(t, yaml.Unmarshal([]byte(rendered), &deployment))
	spec := deployment.Spec.Template.Spec
	p := &pod{containerSpec: spec.Containers[0], image: newContainer(t)}

	objects, volumes := clusterObjects(t), map[string]map[string]string{}
	for _, v := range spec.Volumes {
		volumes[v.Name] = objects[v.ConfigMap.Name+v.Secret.Name+v.Claim.Name]
	}
	for _, m := range p.Mounts {
		if m.SubPath != "" {
			p.image.put(m.Path, 0o644, 0, []byte(volumes[m.Name][m.SubPath]))
			continue
		} else if !m.ReadOnly {
			p.image.put(m.Path, os.ModeDir|0o755, nonroot, nil)
		}
		for name, text := range volumes[m.Name] {
			p.image.put(path.Join(m.Path, name), 0o644, 0, []byte(text))
		}
	}
	p.image.Env = append(p.image.Env, "PRECEPT_POSTGRES_PASSWORD="+databases.Password)
	for _, e := range p.Env {
		if e.Value == "" { // it is from the Secret
			e.Value = secretOf(e.Name)
		}
		p.image.Env = append(p.image.Env, e.Name+"="+e.Value)
	}
	p.address, p.monitorURL = p.image.serve(p.Args)
	return p
}

func secretOf(key string) string { return adminToken + key }

// call runs a command in the pod, as the admin of its first tenant.
func (p *pod) call(args ...string) *exec.Cmd {
	return p.image.command(append(args, "--server", p.address, "--token", secretOf("PRECEPT_ADMIN_TOKEN_EU_WEST"), "--ca", "/etc/precept/tls/tls.crt")...)
}

// clusterObjects returns the files of each ConfigMap, Secret and claim that the test's values name.
func clusterObjects(t *testing.T) map[string]map[string]string {
	lender := httptest.NewTLSServer(nil) // of a certificate for loopback
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	rig.Check(t, err)
	asPEM := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	certificate := asPEM("CERTIFICATE", lender.Certificate().Raw)

	bank := tenanttest.NewBank(t, "1").Files()
	objects := map[string]map[string]string{
		"precept-tls":   {"tls.crt": certificate, "tls.key": asPEM("PRIVATE KEY", key)},
		"authority":     {"ca.crt": certificate},
		"bank-schema":   {"schema.yaml": bank["schema.yaml"]},
		"bank-policies": {"p.yaml": bank["policies/p.yaml"]},
		"bank-maps":     {"wallets.yaml": bank["maps/wallets.yaml"], "vouchers.yaml": bank["maps/vouchers.yaml"]},
		"sources":       {"sources.yaml": bank["sources.yaml"]},
		"refunds":       {},
	}
	seed := filepath.Join(repoRoot, "seed/refunds")
	rig.Check(t, filepath.WalkDir(seed, func(name string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(name)
		objects["refunds"][strings.TrimPrefix(name, seed)] = string(text)
		return err
	}))
	return objects
}
