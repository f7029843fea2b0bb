package footprint

import (
	"regexp"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	plainParentheses = regexp.MustCompile("\\([^()'\"`\\\\#]*\\)")
	// endsEarly matches a text that macOS's Bash 3 could run a part of, since it ends a substitution at a stray ")".
	endsEarly = regexp.MustCompile("(?s)\\).*[\"`$]")
)

// constantText returns the value of $(cat <<'EOF' … EOF), the usual way to write a text of several lines.
func (s *script) constantText(part syntax.WordPart) (string, bool) {
	subst, ok := part.(*syntax.CmdSubst)
	if !ok || subst.Backquotes || subst.TempFile || subst.ReplyVar || len(subst.Stmts) != 1 {
		return "", false
	}
	stmt := subst.Stmts[0]
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 || len(call.Args) != 1 || call.Args[0].Lit() != "cat" || len(stmt.Redirs) != 1 || stmt.Background {
		return "", false
	}
	r := stmt.Redirs[0]
	end := s.source(r.Word)
	if r.Op != syntax.Hdoc && r.Op != syntax.DashHdoc || r.N != nil || r.Hdoc == nil || !plainHeredocEnd.MatchString(end) {
		return "", false
	}
	text, word := r.Hdoc.Lit(), strings.Trim(end, `'"`)
	if r.Op == syntax.DashHdoc {
		text = regexp.MustCompile(`(?m)^\t+`).ReplaceAllString(text, "")
	}
	switch {
	case text == "" || word == end && strings.ContainsAny(text, "$`\\"): // with no quotes around its end, the text is expanded
		return "", false
	case regexp.MustCompile(`(?m)^` + word + `.*\)`).MatchString(text): // Bash ends the document there
		return "", false
	case runtime.GOOS == "darwin" && endsEarly.MatchString(plainParentheses.ReplaceAllString(text, "")):
		return "", false
	}
	return strings.TrimRight(text, "\n"), true
}
