//go:build deploy && linux

package deploy_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/test/rig"
)

const alerts = chart + "/alerts.yaml"

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(repoRoot, name))
	rig.Check(t, err)
	return string(text)
}

func TestEachAlertFiresForItsFaultAndIsInTheManual(t *testing.T) {
	t.Parallel()
	const cases = "test/deploy/testdata/alerts_test.yaml"
	output(t, tool("promtool", "check", "rules", alerts))
	output(t, tool("promtool", "test", "rules", cases))
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, alerts), -1) {
		if !strings.Contains(read(t, cases), alert[1]) || !strings.Contains(read(t, "docs/operators/deploying.md"), alert[1]) {
			t.Errorf("%s has no case, or is not in the manual", alert[1])
		}
	}
}

func TestTheServerHasEachMetricThatAnAlertNames(t *testing.T) {
	t.Parallel()
	p := startPod(t, most, "--set=tls.clientCASecretName=,extraArgs[0]=--rate=1")
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)
	output(t, p.call("webhook", "audit", "--url", receiver.URL))
	rig.Eventually(t, "a call is shed", func() bool {
		output(t, p.call("policy", "list"))
		return strings.Contains(get(t, p.monitorURL+"/metrics"), `reason="rate"`)
	})
	metrics := get(t, p.monitorURL+"/metrics")
	for _, name := range regexp.MustCompile(`precept_\w+`).FindAllString(read(t, alerts), -1) {
		if !regexp.MustCompile(`(?m)^` + name + `[{ ]`).MatchString(metrics) {
			t.Errorf("the server has no %s", name)
		}
	}
}
