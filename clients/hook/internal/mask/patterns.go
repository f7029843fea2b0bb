package mask

import (
	"regexp"
	"strings"
)

// A pattern finds where a secret starts. Its group "value" is the part that is plain text to any shell. Its
// group "name", if it has one, is a variable that the rest of the command may use.
type pattern struct {
	*regexp.Regexp
	// ends has the characters that end a secret which goes on within quotes. With none it is only its value.
	ends string
}

const (
	// secretName ends a name whose value is a secret, as in PGPASSWORD, --api-key and X-Auth-Token. TOKEN_FILE is none.
	secretName = `(?:[\w.-]*(?:passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|secret|private|account|master|license|signing|encryption|auth|app)[_-]?key(?:_base)?)` +
		`(?:_(?:\d+|prod|production|staging|dev|test|live|old|new|value))?` +
		`|(?:[\w.-]*[_-])?(?:pass|sshpass|pw|pat|auth)|[\w.-]*[_-](?:pwd|bearer)|(?-i:[Pp]wd|[A-Z0-9_]*_KEY))`
	quote     = `(?:\\?["']|\$')?`
	plainChar = `[\pL\pN_+/=.@:%!^~#*?,-]`
	value     = `(?P<value>` + plainChar + `*)`
	wordStart = `(?:^|[\s"'(;&|{,` + "`" + `])`
	// laterWord leads from a program's name to one of its options.
	laterWord = `(?:[ \t](?:[^\n;&|]|\\\n)*?)?[ \t]`
	endOfText = "\n"
)

func newPattern(expression, ends string) pattern {
	return pattern{regexp.MustCompile(`(?i)` + expression), ends}
}

func urlPatterns() []pattern {
	return []pattern{
		newPattern(`://[\w.%+~-]*:(?P<value>[\pL\pN_+=.:%!^~*,-]+(?:@[\w%!^~*-]+)*)@`, ""),
		newPattern(`://(?P<value>[\w-]{20,})(?::[\w-]*)?@`, ""), // a token in place of a user
		newPattern(`[?&#](?:`+secretName+`|key|jwt|sig|[\w-]*signature)=(?P<value>[\pL\pN_+/=.@:%!^~*,-]+)`, ""),
		newPattern(`//(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?:\w+/)+(?P<value>[\w-]{20,})`, ""),
		// Tokens that their issuers mark, and JSON Web Tokens.
		newPattern(`\b(?-i:(?P<value>(?:gh[opsur]_|github_pat_|glpat-|sk-|[rs]k_(?:live|test)_|xox[abpr]-|npm_|hf_|pypi-|hvs\.|AIza)[\w-]*[A-Za-z0-9]{16}[\w-]*`+
			`|A[KS]IA[A-Z0-9]{16}|precept_[A-Z2-7]{26}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*))`, ""),
	}
}

func commandPatterns() []pattern {
	option := func(programs, flag string) pattern {
		return newPattern(`\b(?:`+programs+`)`+laterWord+`(?-i:`+flag+`)`+quote+value, endOfText)
	}
	return append(urlPatterns(),
		newPattern(`://[\w.%+~-]*:(?P<value>[\pL\pN_+=.:%!^~*,-]*)[$&;()'][^\s/@]*@`, "@"),
		newPattern(`(?:`+wordStart+`|[=:])(?P<name>`+secretName+`)(?:=| = )`+quote+value, endOfText),
		newPattern(wordStart+`--?`+secretName+`[ \t]+`+quote+value, endOfText),
		newPattern(`\bset`+laterWord+`[\w./:-]*`+secretName+`[ \t]+`+quote+value, endOfText), // as in aws configure set
		newPattern(wordStart+`(?:(?:proxy-)?authorization|cookie|`+secretName+`)\\?["']?:[ \t]*`+quote+`(?:(?:bearer|basic|token|digest|negotiate|apikey|bot)[ \t]+)?`+value, `"`+endOfText),
		newPattern(`\bbearer[ \t]+(?P<value>[\w+/=.~-]{12,})`, ""),
		newPattern(`\b(?:identified by|password)[ \t]+\\?'`+value, `'`),
		newPattern(`-----BEGIN [A-Z ]*PRIVATE KEY-----\n(?P<value>(?:[A-Za-z0-9+/=]{40,}\n)*[A-Za-z0-9+/=]+)\n-----END`, ""),
		newPattern(`\b(?:echo|printf(?: ["']?%s["']?)?)(?: -n)?[ \t]+`+quote+value+`["']?[ \t]*\|[^\n;&|]*(?:--password-stdin|--with-token|sudo (?-i:-S))`, ""),
		option(`curl|wget|https?`, `(?:-[a-zA-Z]*[uU] ?|-a |--(?:proxy-)?user[ =])`+quote+`[\w.@+-]*:`),
		option(`curl`, `(?:-b|--cookie) `+quote+`[\w-]+=`),
		option(`mysql\w*|mariadb[\w-]*|7z`, `-p`),
		newPattern(`\bsshpass[ \t]+-p ?`+quote+value, endOfText),
		option(`mongo\w*|(?:docker|podman|az|oc|registry) login`, `-p ?`),
		option(`redis-cli`, `-a `),
		option(`sqlcmd|zip|unzip`, `-P ?`),
		option(`ldap[a-z]+`, `-w `),
	)
}

// A match is a value that a pattern matched.
type match struct {
	span
	lead       string // what the pattern matched before the value
	name, ends string // as in [pattern]
}

func find(text string, patterns []pattern) (all []match) {
	for _, p := range patterns {
		for _, m := range p.FindAllStringSubmatchIndex(text, -1) {
			v := 2 * p.SubexpIndex("value")
			f := match{span: span{m[v], m[v+1]}, lead: text[m[0]:m[v]], ends: p.ends}
			if n := 2 * p.SubexpIndex("name"); n > 0 && !strings.HasPrefix(text[m[n]:], "-") {
				f.name = text[m[n]:m[n+1]]
			}
			all = append(all, f)
		}
	}
	return all
}
