package mask

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/precept-graph/precept/clients/hook/internal/footprint"
)

var (
	// httpClient matches the programs whose words are all data.
	httpClient = regexp.MustCompile(`^(?:curl|https?|wget)$`)
	// takesSecrets matches those that never run the value of a secret's option, though they may run another word.
	takesSecrets = regexp.MustCompile(`^(?:7z|aws|az|docker|env|gh|helm|kubectl|ldap[a-z]+|mariadb[\w-]*|mongo\w*|mysql\w*|oc|podman|redis-cli|sqlcmd|sshpass|sudo|unzip|vault|zip)$`)
	secretOption = regexp.MustCompile(`^(?:-[apPw]|(?i:--` + secretName + `(?:=|$)))`)
	assignment   = regexp.MustCompile(`^["']?\w+=`)
	nextField    = regexp.MustCompile(`&\w+=`)
	// runsText matches what could run a variable that it does not name.
	runsText = regexp.MustCompile(`(?:^|[^\w.-])(?:eval|(?:ba|da|k|z)?sh|xargs)(?:$|[\s;&|)])|\$\{!`)
	// takesNoValue matches the end of an option such as --no-password, and psql's own, after which comes another word.
	takesNoValue = regexp.MustCompile(`(?i)(?:-(?:ask|no|print|prompt|show|skip|use|with)-[\w-]*|\b(?:psql|pg_\w+)\b[^\n;&|]*--password)[ \t]+["']?$`)
	// afterOption matches the end of an option that may itself be the value of the one before, as in sudo -p --token.
	afterOption    = regexp.MustCompile(`[ \t]-[\w-]+[ \t]+\S+[ \t]+["']?$`)
	plainWord      = regexp.MustCompile(`^[a-z-]*$|\.`)
	passesVariable = regexp.MustCompile(`(?:-e|--env|export|unset)[ \t]+$`)
	pathLike       = regexp.MustCompile(`^[.~]+/|/\.|://|^[*?/]*$`)
)

// A command is a command line, with the spans that its syntax shows to be data.
type command struct {
	text  string
	place footprint.Place
	// data are the runs of quoted text that nothing reads as a command again.
	data []span
	// words are the words that those runs are in.
	words []span
	// assigned are the values of the shell's own assignments.
	assigned []span
}

func parse(text string, place footprint.Place) *command {
	c := &command{text: text, place: place}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(text), "")
	if err != nil || runsText.MatchString(text) {
		return c // only plain values are masked
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if assign, ok := node.(*syntax.Assign); ok && assign.Value != nil {
			c.assigned = append(c.assigned, spanOf(assign.Value))
			c.addData(assign.Value)
		} else if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			for _, w := range c.dataWords(call.Args) {
				c.addData(w)
			}
		}
		return true
	})
	return c
}

// dataWords returns the arguments that a command takes as data.
func (c *command) dataWords(args []*syntax.Word) (data []*syntax.Word) {
	program := args[0].Lit()
	if httpClient.MatchString(program) {
		return args[1:]
	} else if !takesSecrets.MatchString(program) {
		return nil
	}
	startsAnother := program == "env" || program == "sudo" || program == "sshpass"
	isContainer := program == "docker" || program == "podman"
	for i, w := range args[1:] {
		word, previous := c.source(w), c.source(args[i])
		setsVariable := assignment.MatchString(word) && (startsAnother || isContainer && (previous == "-e" || previous == "--env"))
		switch {
		case setsVariable || secretOption.MatchString(word) || secretOption.FindString(previous) == previous:
			data = append(data, w)
		case word == "--" || word[0] != '-' && (startsAnother || isContainer && i > 0 && previous[0] != '-'):
			return data // the rest is another program's
		}
	}
	return data
}

func (c *command) source(w *syntax.Word) string { return c.text[spanOf(w).start:spanOf(w).end] }

func spanOf(node syntax.Node) span { return span{int(node.Pos().Offset()), int(node.End().Offset())} }

func (c *command) addData(w *syntax.Word) {
	c.words = append(c.words, spanOf(w))
	for _, part := range w.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			c.data = append(c.data, spanOf(part))
		case *syntax.SglQuoted:
			end := spanOf(part).end - 1
			c.data = append(c.data, span{end - len(part.Value), end})
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				if _, literal := inner.(*syntax.Lit); literal {
					c.data = append(c.data, spanOf(inner))
				}
			}
		}
	}
}

// secrets returns the values that can be masked without hiding what the command does.
func (c *command) secrets() (secrets []span) {
	found := find(c.text, commandPatterns())
	for _, m := range found {
		if s := c.extend(m); s.end > s.start && !c.mayNotBeData(s) && !c.isUsed(m, found) {
			secrets = append(secrets, s)
		}
	}
	return secrets
}

// extend widens a match to the rest of a secret that has spaces or punctuation, where that rest is only data.
func (c *command) extend(m match) span {
	i := slices.IndexFunc(c.data, m.startsIn)
	if i < 0 || m.ends == "" {
		return m.span
	}
	run, ends := c.data[i], m.ends
	startsWord := slices.ContainsFunc(c.words, func(w span) bool { return w.start >= m.start-len(m.lead) && w.start <= m.start })
	if !startsWord { // it is inside a longer text, such as a query, whose rest is no secret
		ends += " ;&'\"\\"
	}
	if n := strings.IndexAny(c.text[m.start:run.end], ends); n >= 0 {
		run.end = m.start + n
	}
	if at := nextField.FindStringIndex(c.text[m.start:run.end]); at != nil && !slices.ContainsFunc(c.assigned, m.startsIn) {
		run.end = m.start + at[0]
	}
	return span{m.start, max(m.end, m.start+len(strings.TrimRight(c.text[m.start:run.end], `\`)))}
}

// mayNotBeData reports whether a value may be code, a path, a URL, an option or a command of its own.
func (c *command) mayNotBeData(s span) bool {
	value, before := c.text[s.start:s.end], c.text[:s.start]
	before = before[strings.LastIndex(before, "\n")+1:]
	folder, _, isPath := strings.Cut(strings.TrimPrefix(value, "/"), "/")
	if strings.HasPrefix(value, "/") {
		folder = "/" + folder
	}
	switch {
	case pathLike.MatchString(value) || strings.IndexAny(c.text[s.end:], "([") == 0 || isPath && c.exists(folder):
		return true
	case slices.ContainsFunc(c.assigned, s.startsIn): // no program takes it for an option or a file
		return false
	case strings.IndexAny(value, "-~@.") == 0:
		return true
	case !strings.HasSuffix(strings.TrimRight(before, `"'`), " "): // it is no word of its own
		return false
	}
	_, err := exec.LookPath(value)
	return err == nil || c.exists(value) || takesNoValue.MatchString(before) || afterOption.MatchString(before) && plainWord.MatchString(value)
}

func (c *command) exists(name string) bool {
	if !filepath.IsAbs(name) {
		name = filepath.Join(c.place.Dir, name)
	}
	_, err := os.Lstat(name)
	return err == nil
}

// isUsed reports whether the command uses a secret's variable other than as a secret, as in KEY=rm; $KEY a.
func (c *command) isUsed(m match, found []match) bool {
	isFormField := m.name != strings.ToUpper(m.name) && slices.ContainsFunc(c.words, m.startsIn) && !slices.ContainsFunc(c.assigned, m.startsIn)
	if m.name == "" || isFormField {
		return false
	}
	for _, at := range regexp.MustCompile(`(?:\$\{?|[^\w-])`+regexp.QuoteMeta(m.name)+`\b *[=:]?`).FindAllStringIndex(c.text, -1) {
		mention := c.text[at[0]:at[1]]
		isSet := mention[0] != '$' && (strings.IndexAny(mention[len(mention)-1:], "=:") == 0 || passesVariable.MatchString(c.text[:at[0]+1]))
		asSecret := slices.ContainsFunc(found, func(other match) bool { return other.end == at[0] && other.name == "" })
		if !isSet && !asSecret {
			return true
		}
	}
	return false
}
