package footprint

import (
	"regexp"
	"slices"
	"strings"
)

// This file tells, in a sandbox, which commands send something from the machine. Downloads are left to the sandbox's proxy.

var (
	// remoteOnly matches the programs whose only use is to act on another machine.
	remoteOnly = regexp.MustCompile(`^(?:ansible(?:-playbook)?|aws|az|azcopy|codecov|doctl|firebase|fly(?:ctl)?|ftp|gcloud|gsutil|heroku|lftp|mail|mosh|msmtp|` +
		`netlify|np|rclone|release-it|s3cmd|scp|semantic-release|sendmail|sftp|ssh|ssh-copy-id|surge|vercel|gh-pages|git-push)$`)
	// publishing matches a subcommand, a script or a target that publishes, such as publish, deploy:prod or :app:publishToSonatype.
	publishing = regexp.MustCompile(`(?i)(?:^|[:_-])(?:(?:un)?publish(?:[:_-]|$|To(?:[^M]|MavenC)|All|Plugins)|(?:deploy|push|upload)(?:[:_-]|$))|^release(?::|$)`)
	// takesTasks matches the programs for which such a word is a subcommand, a script or a target.
	takesTasks = regexp.MustCompile(`^(?:buf|buildah|bun|bundle|cabal|cargo|cdk|changeset|composer|conan|crane|dart|deno|docker(?:-compose)?|flit|flutter|gem|` +
		`goreleaser|g?make|gradlew?|hatch|helm|hf|hg|huggingface-cli|jj|just|lerna|maturin|mix|mvnw?|nerdctl|npm|nuget|nx|oras|ovsx|pdm|pnpm|podman|poetry|rake|` +
		`sam|sbt|serverless|sls|stack|task|turbo|twine|uv|vsce|wrangler|yarn|setup\.py)$`)
	// installs matches the subcommands whose further words are packages, tests or another program's.
	installs = regexp.MustCompile(`^(?:add|bench|exec|i|info|install|remove|search|test|uninstall|view)$`)
	// sendingWords has, for other programs, how the words that are not options start where they change something elsewhere.
	sendingWords = regexp.MustCompile(`^(?:(?:npm|pnpm|yarn(?: npm)?) (?:access|adduser|deprecate|dist-tag (?:add|rm)|login|owner|star|token)|cargo (?:login|owner|yank)|` +
		`gem (?:owner|yank)|dotnet nuget (?:delete|push)|(?:docker|podman) login|skopeo (?:copy|delete|sync)|svn (?:ci|commit|import)|` +
		`(?:terraform|tofu) (?:apply|destroy|import|state (?:mv|push|rm))|pulumi (?:destroy|up)|helm (?:install|rollback|uninstall|upgrade))(?: |$)`)
	readsCluster  = regexp.MustCompile(`^(?:api-\w+|cluster-info|config|describe|diff|explain|get|kustomize|logs|top|version)$`)
	readsForge    = regexp.MustCompile(`^(?:search|status|version|help|\S+ (?:checkout|checks|clone|diff|download|list|status|view|watch))(?: |$)`)
	releaseScript = regexp.MustCompile(`^(?:deploy|publish|release|upload)(?:[_-][\w-]+)?(?:\.(?:sh|py|[cm]?js|ts))?$`)
	loopback      = regexp.MustCompile(`^(?:\w+://)?(?:localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\]|)(?::[\d` + unknownPart + `]+)?(?:[/?].*)?$`)
	remotePath    = regexp.MustCompile(`^[^/]+:`)
)

// sends reports whether a command pushes, publishes or uploads, or changes something on another machine.
func sends(name string, args []string) bool {
	operands := operandsOf(args)
	if len(args) == 1 && slices.Contains([]string{"--help", "--version", "-V", "help", "version"}, args[0]) {
		return false
	}
	switch name {
	case "curl":
		return curlSends(args)
	case "wget":
		return hasOption(args, "", "post-data", "post-file", "body-data", "body-file", "method") && !allLoopback(urlsIn(args))
	case "http", "https", "xh":
		return len(operands) > 1 && operands[0] != "GET" && !slices.ContainsFunc(operands[:2], loopback.MatchString)
	case "nc", "ncat", "netcat", "socat", "telnet":
		return !hasOption(args, "lz") && (len(operands) == 0 || !loopback.MatchString(operands[0]))
	case "rsync":
		return len(operands) > 1 && slices.ContainsFunc(operands[1:], func(name string) bool { return remotePath.MatchString(name) || strings.HasPrefix(name, unknownPart) })
	case "gh", "glab", "hub":
		return forgeSends(args)
	case "kubectl", "oc":
		operands = operandsOf(args, "-n", "--namespace", "--context")
		return len(operands) > 0 && !readsCluster.MatchString(operands[0])
	}
	return remoteOnly.MatchString(name) || releaseScript.MatchString(name) || sendingWords.MatchString(name+" "+strings.Join(operands, " ")) ||
		takesTasks.MatchString(name) && runsPublishingTask(name, args)
}

func runsPublishingTask(name string, args []string) bool {
	operands := operandsOf(args, "--profile", "--configuration", "--mode", "-p", "-k")
	if len(operands) == 0 || installs.MatchString(operands[0]) && !strings.Contains(name, "make") && !strings.HasPrefix(name, "mvn") && !strings.HasPrefix(name, "gradle") {
		return false
	}
	return strings.HasPrefix(operands[0], unknownPart) && !strings.Contains(name, "make") || slices.Contains(args, "--push") ||
		slices.ContainsFunc(operands, func(word string) bool { return publishing.MatchString(word) && !strings.Contains(word, "=") })
}

// forgeSends reports whether gh or the like does more than read.
func forgeSends(args []string) bool {
	operands := operandsOf(args, "-R", "--repo")
	if len(operands) > 0 && operands[0] == "api" {
		return hasOption(args, "fF", "field", "raw-field", "input") || changesMethod(args, "--method")
	}
	return len(operands) > 0 && !readsForge.MatchString(strings.Join(operands, " "))
}

// changesMethod reports whether -X, or its long form, names a method that does more than read.
func changesMethod(args []string, long string) bool {
	methods := valuesOf(args, "-X", long)
	if len(methods) == 0 {
		return hasOption(args, "X")
	}
	return slices.ContainsFunc(methods, func(method string) bool { return method != "GET" && method != "HEAD" })
}

// curlValued are the options of curl whose value is no URL.
var curlValued = strings.Fields("-A -b -c -d -D -e -F -H -m -o -T -u -w -X --connect-timeout --cookie --data --data-binary --data-raw --data-urlencode " +
	"--form --header --json --max-time --output --request --retry --upload-file --user --write-out")

func curlSends(args []string) bool {
	hasBody := hasOption(args, "dFTK", "data-ascii", "data-binary", "data-raw", "data-urlencode", "form-string", "json", "upload-file", "config", "expand-data")
	return (hasBody || changesMethod(args, "--request")) && !allLoopback(append(operandsOf(args, curlValued...), valuesOf(args, "--url")...))
}

func urlsIn(args []string) []string {
	return operandsOf(args, "-O", "--header", "--method", "--post-data", "--post-file")
}

func allLoopback(urls []string) bool {
	return len(urls) > 0 && !slices.ContainsFunc(urls, func(url string) bool { return !loopback.MatchString(url) })
}
