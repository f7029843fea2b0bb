package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func cleanSettings(t *testing.T, name, text string) (cleaned string, hadTokens bool) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	got, hadTokens := withoutTokens(path)
	return string(got), hadTokens
}

// Each text has "dummy", which must go, and "kept", which must stay.
func TestTokensAreLeftOutOfSettings(t *testing.T) {
	for name, texts := range map[string][]string{
		".npmrc": {
			"//a.example/:_authToken=dummy\nkept=1", "_auth = \"dummy\"\r\nkept=1", "//a.example/:_password=$dummy\nkept=1",
			"registry=https://me:dummy@a.example\nkept=1", "; _authToken=dummy\nkept=1",
		},
		".yarnrc":           {"\"//a.example/:_authToken\" \"dummy\"\nkept true"},
		".yarnrc.yml":       {"npmScopes:\n  kept:\n    npmAuthToken: dummy", "npmAuthIdent: 'me:dummy'\nkept: 1", "npmAuthToken: ${TOKEN:-dummy}\nkept: 1"},
		"bunfig.toml":       {"[kept]\na = { url = \"https://a.example\", token = \"dummy\" }"},
		"gradle.properties": {"signing.password=dummy\nkept=1", "ossrhPassword=dummy\nkept=1"},
		"config":            {"BUNDLE_GEMS__EXAMPLE__COM: \"me:dummy\"\nBUNDLE_PATH: kept"},
		"nuget.config":      {"<kept>\n<add key=\"ClearTextPassword\" value=\"dummy\" />"},
		"settings.xml":      {"<kept>\n<password>dummy</password>"},
		".mcp.json": {
			`{"env": {"GITHUB_PERSONAL_ACCESS_TOKEN": "dummy", "MODE": "kept"}}`,
			`{"env": {"AWS_ACCESS_KEY_ID": "dummy", "DB": "postgres://me:dummy@host", "A_KEY": "${kept}"}}`,
			`{"env": {"SERVICE": "dummy0123456789abcdef0123", "A_KEY": "${A:-dummy}", "DIR": "/kept"}}`,
			`{"headers": {"Authorization": "Bearer dummy", "X-Odd": "dummy", "X-Key": "Bearer ${kept}"}}`,
			`{"args": ["--api-key", "dummy", "--token=dummy", "-e", "A_TOKEN=dummy", "Authorization: Bearer dummy-dummy", "kept"]}`,
			`{"url": "https://kept.example/mcp?apiKey=dummy", "oauth": {"clientSecret": "dummy"}, "apiKey": "dummy"}`,
			`{"args": ["postgresql://me:dummy@kept/db", "ghp_dummy0123456789abcdef"]}`,
			"\ufeff{\"kept\": \"http://a\", // a note\n\"env\": {\"A_TOKEN\": \"dummy\", /* more */ }}",
			"{\"kept\": 1\n// \"A_TOKEN\": \"dummy\"\n}",
			"{\"kept\": oops\n\"A_TOKEN\": \"dummy\"\n",
		},
		"settings.local.json": {`{"permissions": {"allow": ["Bash(A_TOKEN=dummy npm test)"]}, "hooks": {"a": "precept hook --key kept"}}`},
	} {
		for _, text := range texts {
			if got, hadTokens := cleanSettings(t, name, text); !hadTokens || strings.Contains(got, "dummy") || !strings.Contains(got, "kept") {
				t.Errorf("%s with\n%s\nis shown as\n%s", name, text, got)
			}
		}
	}
}

func TestSettingsWithoutTokensAreLeftAlone(t *testing.T) {
	for name, text := range map[string]string{
		".npmrc":            "# the token is in CI\n//a.example/:_authToken=${NPM_TOKEN}\nalways-auth=true\nregistry=https://me:${PASS}@a.example\n",
		".yarnrc.yml":       "nodeLinker: node-modules\nnpmAlwaysAuth: true\nnpmAuthToken: \"${NPM_TOKEN:-}\"\n",
		"nuget.config":      `<add key="nuget" value="https://a.example" /><add key="ClearTextPassword" value="%PASS%" />`,
		"config.toml":       "env_key = \"A_API_KEY\"\n",
		"gradle.properties": "org.gradle.jvmargs=-Xmx2g -Dfile.encoding=UTF-8\n",
		".mcp.json": `{"mcpServers": {"a": {"args": ["-y", "git+ssh://git@example.com/a", "--api-key", "${KEY}", "-e", "A_TOKEN"],
			"env": {"A_TOKEN": "${env:A}", "MODEL": "model-4-5-20250101", "PORT": "80"}, "headers": {"Authorization": "Bearer ${input:a-token}", "Accept": "*/*"}}}}`,
		"settings.json": `{"apiKeyHelper": "~/bin/get", "permissions": {"deny": ["Read(./secrets/**)", "Bash(gh auth token:*)"]}, "env": {"MAX_THINKING_TOKENS": "9"}}`,
	} {
		if got, hadTokens := cleanSettings(t, name, text); hadTokens {
			t.Errorf("%s is shown as\n%s", name, got)
		}
	}
}
