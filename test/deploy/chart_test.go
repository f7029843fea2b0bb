//go:build deploy && linux

package deploy_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/test/rig"
)

const (
	chart = "deploy/helm/precept"
	least = "--values=test/deploy/testdata/least.yaml"
	most  = "--values=test/deploy/testdata/most.yaml"
)

// render returns the chart's objects.
func render(t *testing.T, flags ...string) string {
	t.Helper()
	return output(t, tool("helm", slices.Concat([]string{"template", "shop", chart, least}, flags)...))
}

func TestTheChartFitsKubernetesSchemas(t *testing.T) {
	t.Parallel()
	output(t, tool("helm", "lint", "--strict", chart, least, most))
	objects := render(t) + render(t, most, "--set=monitoring.prometheusOperator=false") // the operator's kinds are not Kubernetes' own
	file := filepath.Join(rig.Folder(t, map[string]string{"all.yaml": objects}), "all.yaml")
	out := output(t, tool("kubernetes-validate", "--strict", "--kubernetes-version", "1.33", file))
	if got, want := strings.Count(out, "passed for resource"), strings.Count(objects, "\nkind: "); got != want {
		t.Errorf("%d of %d objects passed:\n%s", got, want, out)
	}
}

func TestTheChartRefusesValuesThatAreUnsafeOrMisspelt(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{
		"image.tag=":                              "set image.repository",
		"store.url=":                              "set store.url",
		"store.url=postgres://me:secret@db/x":     "has a password",
		"store.url=postgres://db/x?password=open": "has a password",
		"store.url=/data":                         "/store/url",
		"secretName=":                             "set secretName",
		"tls.secretName=":                         "set tls.secretName",
		"tls.enabled=false":                       "would not be used",
		"backup.url=s3://b/p,backup.claimName=c":  "give one",
		"backup.url=/tmp/gone":                    "/backup/url",
		"replica=2":                               "replica",
	} {
		if out, err := tool("helm", "template", chart, least, "--set", value).CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: got %.300s, want %q", value, out, want)
		}
	}
}

func TestTheChartsPodStartsAndAnswersItsProbes(t *testing.T) {
	t.Parallel()
	p := startPod(t, most)
	for _, probe := range []probe{p.StartupProbe, p.LivenessProbe, p.ReadinessProbe} {
		i := slices.IndexFunc(p.Ports, func(port port) bool { return port.Name == probe.HTTPGet.Port })
		if i < 0 || !slices.Contains(p.Args, "--metrics-listen=:"+p.Ports[i].ContainerPort) {
			t.Errorf("nothing listens for the probe %v", probe)
		}
		get(t, p.monitorURL+probe.HTTPGet.Path)
	}
	if out, err := p.call("policy", "list").CombinedOutput(); err == nil || !strings.Contains(string(out), "certificate") {
		t.Errorf("a client with no certificate got %s", out)
	}
}
