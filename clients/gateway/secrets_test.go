package gateway

import (
	"net/http"
	"testing"
)

func TestCredentialsAreHiddenAndNothingElse(t *testing.T) {
	s := secretsOf(Upstream{
		URL:     "https://user:url-password@h/mcp?apiKey=query-credential&region=west-of-europe",
		Headers: http.Header{"Authorization": {"Bearer header/credential"}, "X-Tenant": {"acme-and-sons"}},
		Command: []string{"server", "--token", "flag-credential", "--api-key=joined-credential", "/srv/notes", "--primary-key", "customer_id"},
		Env:     []string{"DATABASE_URL=postgres://app:dsn%40password@db/app", "GITHUB_PAT=env-credential", "USE_TOKEN=true", "PWD=/home/someone"},
	})
	const kept = `"west-of-europe acme-and-sons /srv/notes customer_id true /home/someone",9007199254740993.10`
	got := s.hide([]byte(`{"env-credential":["url-password query-credential","header\/credenti\u0061l flag-credential joined-credential","dsn@password dsn%40password",` + kept + `]}`))
	if want := `{"(secret)":["(secret) (secret)","(secret) (secret) (secret)","(secret) (secret)",` + kept + "]}\n"; string(got) != want {
		t.Errorf("got  %swant %s", got, want)
	}
	if got := s.hide([]byte(`{"a":"env-credential`)); got != nil {
		t.Errorf("got %s of what is not JSON", got)
	}
}
