package footprint

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// localGit matches the commands of git that send nothing. A name that it lacks may be an alias for anything.
	localGit = regexp.MustCompile(`^(?:add|am|annotate|apply|archive|bisect|blame|branch|bundle|cat-file|check-[a-z-]+|checkout|cherry(?:-pick)?|clean|clone|` +
		`commit(?:-tree)?|config|count-objects|describe|diff(?:-[a-z]+)?|fetch|for-each-ref|format-patch|fsck|gc|grep|hash-object|help|init|lfs|log|ls-[a-z]+|` +
		`merge(?:-base|-tree)?|mv|name-rev|notes|pull|range-diff|read-tree|rebase|reflog|remote|reset|restore|rev-[a-z]+|revert|rm|shortlog|show(?:-[a-z]+)?|` +
		`sparse-checkout|stash|status|submodule|subtree|switch|symbolic-ref|tag|update-index|var|verify-[a-z]+|version|whatchanged|worktree|write-tree)$`)
	sendingGit     = regexp.MustCompile(`^(?:push|http-push|send-pack|send-email|imap-send|(?:lfs|subtree) push|svn dcommit|p4 submit)(?: |$)`)
	destructiveGit = regexp.MustCompile(`^(?:checkout-index|filter-branch|filter-repo|prune|repack|replace|update-ref|` +
		`lfs (?:migrate|prune)|notes (?:prune|remove)|reflog (?:delete|drop|expire)|stash (?:clear|drop))(?: |$)`)
	// runsProgram matches the settings that name a command, or a file with more settings.
	runsProgram = regexp.MustCompile(`(?i)^(?:alias\.|include|core\.(?:fsmonitor|sshcommand)|(?:core\.(?:editor|pager)|sequence\.editor)=.* )`)
)

// gitRisks adds what a git command sends, destroys or changes. The text is the whole command.
func (s *script) gitRisks(args []string, dir, text string) {
	namesRepository := false
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		option := args[0]
		args = args[1:]
		namesRepository = namesRepository || strings.HasPrefix(option, "--git-dir") || strings.HasPrefix(option, "--work-tree")
		if strings.HasPrefix(option, "--config-env") {
			s.risk(Unclear, "what `%s` runs", text)
		} else if len(args) == 0 || !slices.Contains([]string{"-C", "-c", "--git-dir", "--namespace", "--work-tree"}, option) {
			continue
		} else if option == "-C" {
			dir = absolute(dir, args[0])
		} else if option == "-c" && (runsProgram.MatchString(args[0]) || strings.HasPrefix(args[0], unknownPart)) {
			s.risk(Unclear, "what `%s` runs", text)
		}
		args = args[min(1, len(args)):]
	}
	if len(args) == 0 {
		return
	}
	command, rest := args[0], args[1:]
	words := strings.Join(operandsOf(args), " ")
	switch {
	case sendingGit.MatchString(words):
		s.risk(Sends, "%s", text)
	case destructiveGit.MatchString(words) || s.discards(command, rest, dir):
		if namesRepository || !s.isScratch(dir) {
			s.risk(Destroys, "%s", text)
		}
	case !localGit.MatchString(command):
		s.risk(Unclear, "what `%s` does", text)
	}
	s.addGitChanges(command, rest, dir)
}

// discards reports whether a command's options make it drop changes, or move or delete a branch that may be the only one with some commits.
func (s *script) discards(command string, args []string, dir string) bool {
	operands := operandsOf(args)
	mayBeAnything := slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, unknownPart) })
	switch command {
	case "reset":
		return mayBeAnything && !hasOption(args, "", "soft", "mixed") || hasOption(args, "", "hard", "merge", "keep")
	case "clean":
		return !hasOption(withoutOptions(args, "-e", "--exclude"), "n", "dry-run") || slices.Contains(args, "--no-dry-run")
	case "checkout":
		return hasOption(args, "fBp", "force", "ours", "theirs", "patch", "pathspec-from-file") || s.checksOutFiles(args, dir)
	case "switch":
		return hasOption(args, "fC", "force", "force-create", "discard-changes")
	case "restore":
		return !hasOption(args, "S", "staged") || hasOption(args, "W", "worktree")
	case "branch":
		return hasOption(args, "DMCf", "force")
	case "tag":
		return hasOption(args, "df", "delete", "force")
	case "rm", "mv", "worktree", "submodule":
		return hasOption(args, "f", "force") && !hasOption(args, "", "cached")
	case "read-tree":
		return hasOption(args, "u")
	case "gc":
		return hasOption(args, "", "prune")
	case "stash", "reflog":
		return len(operands) > 0 && args[0] == operands[0] && isUnknown(operands[0])
	}
	return false
}

// withoutOptions returns the arguments without some options and their values.
func withoutOptions(args []string, valued ...string) (rest []string) {
	for i := 0; i < len(args); i++ {
		if slices.Contains(valued, args[i]) {
			i++
		} else if !slices.ContainsFunc(valued, func(option string) bool { return strings.HasPrefix(args[i], option) }) {
			rest = append(rest, args[i])
		}
	}
	return rest
}

// checksOutFiles tells git checkout of files, which drops their changes, from that of a branch.
func (s *script) checksOutFiles(args []string, dir string) bool {
	operands := operandsOf(args, "-b", "--orphan")
	if len(operands) != 1 || slices.Contains(args, "--") {
		return len(operands) > 0
	}
	name := operands[0]
	return !slices.Contains(args, "-b") && (exists(absolute(dir, name)) || strings.ContainsAny(name, "*?[:"+unknownPart))
}

// addGitChanges lists the files that a command names and changes, and adds the commands that it runs.
func (s *script) addGitChanges(command string, args []string, dir string) {
	in, operands := invocation{script: s, dir: dir}, operandsOf(args)
	switch command {
	case "mv":
		s.addCopies(command, args, dir)
	case "rm":
		if !hasOption(args, "n", "cached", "dry-run") {
			in.writeAll(s.withListed(operands), extent{deep: true})
		}
	case "am", "apply":
		if !hasOption(args, "", "abort", "check", "continue", "skip", "stat") {
			s.addPatched(operands, dir)
		}
	case "config":
		isQuery := hasOption(args, "l", "get", "get-all", "get-regexp", "list") || slices.Contains(operands[:min(1, len(operands))], "get")
		if !isQuery && (len(operands) > 1 || hasOption(args, "e", "edit", "unset")) && !s.isScratch(dir) {
			s.write(s.Project, ".git/config", extent{})
		}
	case "rebase":
		for _, text := range valuesOf(args, "-x", "--exec") {
			s.runText(text, dir)
		}
	case "bisect", "submodule":
		if i := slices.IndexFunc(args, func(arg string) bool { return arg == "run" || arg == "foreach" }); i >= 0 {
			s.runWords(wrappedCommand(command, args[i+1:]), dir)
		}
	}
}
