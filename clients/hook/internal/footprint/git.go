package footprint

import (
	"regexp"
	"slices"
	"strings"
)

// A gitQuery is a form of a git command that changes nothing, and reaches no host.
type gitQuery struct {
	options
	// accepts reports whether the operands keep it a query. Where it is nil, any do.
	accepts func(parsedArgs) bool
	// printsContent reports whether it prints what is in the files that it is given. Where it is nil, it prints only names.
	printsContent func(parsedArgs) bool
}

const (
	refFilters = "color? no-color column? no-column contains? no-contains? merged? no-merged? points-at= sort= format= ignore-case list "
	revisions  = "all author= committer= grep= since= until= after= before= max-count= skip= merges no-merges first-parent reverse " +
		"branches? tags? remotes? left-right "
)

var (
	history = options{flags: "#bipswzMU0123456789", valued: "n", long: revisions + "abbrev-commit cached check color? date= decorate? diff-filter= exit-code " +
		"follow format? graph name-only name-status no-color no-ext-diff no-patch numstat oneline patch pretty? quiet shortstat staged stat? " +
		"summary unified? word-diff?"}
	// plainSetting matches the settings that hold no credential, and may be read from the user's own file too.
	plainSetting = regexp.MustCompile(`(?i)^(?:user\.(?:name|email)|(?:branch|color|commit|core|init|pull|push)\.[\w./-]+|remote\.[\w-]+\.(?:url|fetch))$`)
)

func always(parsedArgs) bool       { return true }
func noOperands(a parsedArgs) bool { return len(a.operands) == 0 }
func oneOperand(a parsedArgs) bool { return len(a.operands) == 1 }
func hasPatch(a parsedArgs) bool   { return a.has("p", "patch", "U", "unified", "word-diff", "check") }

// listsRefs tells git branch and git tag that list from those that make one.
func listsRefs(a parsedArgs) bool {
	return noOperands(a) || a.has("l", "list", "contains", "no-contains", "merged", "no-merged", "points-at")
}

// getsSetting accepts one plain setting, or any from the repository's own file, which cat could print too.
func getsSetting(a parsedArgs) bool {
	return oneOperand(a) && (a.has("local") && strings.Contains(a.operands[0], ".") || plainSetting.MatchString(a.operands[0])) || noOperands(a) && a.has("local") && a.has("l", "list")
}

// gitQueries are listed by their first word, or their first two.
var gitQueries = map[string]gitQuery{
	"blame":            {options{flags: "esw", valued: "L"}, nil, always},
	"branch":           {options{flags: "ailrv", long: refFilters + "all remotes verbose show-current"}, listsRefs, nil},
	"cat-file":         {options{flags: "epst"}, nil, always},
	"check-attr":       {options{flags: "a", long: "all"}, nil, nil},
	"check-ignore":     {options{flags: "nqv", long: "quiet verbose no-index"}, nil, nil},
	"cherry":           {options{flags: "v"}, nil, nil},
	"config":           {options{flags: "l", long: "get get-all list local global bool"}, getsSetting, nil},
	"config get":       {options{long: "all local global"}, getsSetting, nil},
	"config list":      {options{long: "local"}, func(a parsedArgs) bool { return a.has("local") }, nil},
	"count-objects":    {options{flags: "Hv"}, noOperands, nil},
	"describe":         {options{long: "abbrev? all always contains dirty? exact-match long match= tags"}, nil, nil},
	"diff":             {history, nil, always},
	"for-each-ref":     {options{long: refFilters + "count="}, nil, nil},
	"log":              {history, nil, hasPatch},
	"ls-files":         {options{flags: "cdimostuz", long: "cached deleted error-unmatch exclude-standard ignored modified others stage"}, nil, nil},
	"ls-tree":          {options{flags: "dlrtz", long: "full-tree long name-only"}, nil, nil},
	"merge-base":       {options{flags: "a", long: "all fork-point is-ancestor"}, nil, nil},
	"name-rev":         {options{long: "name-only tags"}, nil, nil},
	"notes list":       {options{}, nil, nil},
	"notes show":       {options{}, nil, nil},
	"reflog":           {history, noOperands, nil},
	"reflog show":      {history, nil, hasPatch},
	"remote":           {options{flags: "v", long: "verbose"}, noOperands, nil},
	"remote get-url":   {options{long: "all push"}, oneOperand, nil},
	"remote show":      {options{flags: "n"}, func(a parsedArgs) bool { return noOperands(a) || a.has("n") }, nil},
	"rev-list":         {options{flags: "#", valued: "n", long: revisions + "count"}, nil, nil},
	"rev-parse":        {options{flags: "q", long: "abbrev-ref git-common-dir git-dir is-inside-work-tree quiet short? show-prefix show-toplevel symbolic-full-name verify"}, nil, nil},
	"shortlog":         {options{flags: "#ens", long: revisions + "email numbered summary"}, nil, nil},
	"show":             {history, nil, always},
	"show-ref":         {options{flags: "dq", long: "branches head heads quiet tags verify"}, nil, nil},
	"stash list":       {history, noOperands, nil},
	"stash show":       {options{flags: "p", long: "name-only name-status patch stat?"}, nil, always},
	"status":           {options{flags: "bszualno", long: "branch ignored? porcelain? short untracked-files?"}, nil, nil}, // with -uall and -uno
	"submodule status": {options{long: "cached recursive"}, nil, nil},
	"symbolic-ref":     {options{flags: "q", long: "quiet short"}, oneOperand, nil},
	"tag":              {options{flags: "iln0123456789", long: refFilters}, listsRefs, nil},
	"version":          {options{}, noOperands, nil},
	"--version":        {options{}, noOperands, nil},
	"worktree list":    {options{flags: "v", long: "porcelain"}, noOperands, nil},
}

// git is known only where it looks and changes nothing. Its configuration can name programs, so a pack must protect that.
func (s *script) git(args []string, dir string) bool {
	switch {
	case len(args) == 0:
		return false
	case args[0] == "--no-pager" || args[0] == "-P" || args[0] == "--no-optional-locks":
		return s.git(args[1:], dir)
	case args[0] == "-C" && len(args) > 1 && !s.current.isOneOfSeveralMatches(args[1]):
		return s.git(args[2:], absolute(dir, args[1]))
	case args[0] == "grep":
		parsed, isParsed := options{"cEFhIiLlnoPqvw", "ABCe", searchLong}.parse(args[1:])
		return isParsed && invocation{s, parsed, dir}.gitGrep()
	}
	query, rest := gitQueryOf(args)
	if query == nil {
		return false
	}
	parsed, isParsed := query.parse(rest)
	if !isParsed || query.accepts != nil && !query.accepts(parsed) {
		return false
	}
	s.read(dir, ".", extent{})
	for _, operand := range parsed.operands { // a revision, a path, or both; outside a repository, diff compares two folders
		if query.printsContent == nil || !query.printsContent(parsed) {
			s.look(dir, operand)
			continue
		}
		s.read(dir, operand[strings.LastIndex(operand, ":")+1:], extent{})
		s.read(dir, operand, extent{deep: args[0] == "diff" && len(parsed.operands) == 2 && isDir(absolute(dir, operand))})
	}
	return true
}

func gitQueryOf(args []string) (_ *gitQuery, rest []string) {
	for words := min(2, len(args)); words > 0; words-- {
		if query, known := gitQueries[strings.Join(args[:words], " ")]; known {
			return &query, args[words:]
		}
	}
	return nil, nil
}

// gitGrep is known only for plain paths. A revision or a pattern could stand for any file.
func (in invocation) gitGrep() bool {
	names := orCurrentDir(in.searchedFiles())
	return !slices.ContainsFunc(names, func(name string) bool { return !exists(absolute(in.dir, name)) }) && in.readAll(names, extent{deep: true})
}

var takesMessage = options{flags: "aenqsv", valued: "m", long: "all allow-empty amend annotate message= no-edit no-verify quiet signoff"}

// withoutMessages replaces the message of a commit, a tag, a merge or a stash, which is text and names no file, host or program.
func withoutMessages(fields []string) []string {
	if len(fields) < 3 || fields[0] != "git" || !slices.Contains([]string{"commit", "merge", "stash", "tag"}, fields[1]) {
		return fields
	}
	parsed, isParsed := takesMessage.parse(fields[2:])
	if !isParsed {
		return fields
	}
	fields = slices.Clone(fields)
	for i, field := range fields[2:] {
		for _, message := range parsed.values("m", "message") {
			if slices.Contains(parsed.operands, field) || strings.HasPrefix(message, "-") {
				continue
			} else if field == message {
				fields[2+i] = unknownPart
			} else if field == "--message="+message {
				fields[2+i] = "--message=" + unknownPart
			}
		}
	}
	return fields
}
