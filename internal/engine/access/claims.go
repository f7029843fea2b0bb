package access

import (
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// claims are what a provider's token says, once its signature has been checked.
type claims map[string]any

// find returns a claim by its name, or else by its path, such as "realm_access.roles". A name may itself hold dots.
func (c claims) find(name string) any {
	if v, found := c[name]; found {
		return v
	}
	for i, r := range name {
		if inner, nested := c[name[:i]].(map[string]any); r == '.' && nested {
			if v := claims(inner).find(name[i+1:]); v != nil {
				return v
			}
		}
	}
	return nil
}

// text returns a claim that is text, or "".
func (c claims) text(name string) string {
	text, _ := c.find(name).(string)
	return text
}

// has reports whether a claim has a value or, as a list, holds it.
func (c claims) has(name, want string) bool {
	is := func(v any) bool { return asText(v) == want }
	if list, isList := c.find(name).([]any); isList {
		return slices.ContainsFunc(list, is)
	}
	isScopes := name == "scope" || name == "scp" // OAuth writes them as one text, with spaces between
	return is(c.find(name)) || isScopes && slices.Contains(strings.Split(c.text(name), " "), want)
}

// asText returns a value as a grant would name it, or "". A larger number may have lost digits as it was read.
func asText(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case bool:
		return strconv.FormatBool(v)
	case float64:
		if math.Abs(v) < 1<<53 {
			return strconv.FormatFloat(v, 'f', -1, 64)
		}
	}
	return ""
}

// verified is false for a claim that its holder may have typed in, such as someone else's email address.
func (c claims) verified(name string) bool {
	switch name {
	case "email", "emails":
		return !c.saysFalse("email_verified") && !c.saysFalse("xms_edov") && (!c.fromEntra() || c["xms_edov"] != nil)
	case "preferred_username", "unique_name": // a provider may fill these from the address
		return !strings.EqualFold(c.text(name), c.text("email")) || !c.saysFalse("email_verified") && !c.saysFalse("xms_edov")
	case "phone_number":
		return !c.saysFalse("phone_number_verified")
	}
	return true
}

// saysFalse reports whether a flag is present, and is anything but true.
func (c claims) saysFalse(flag string) bool {
	v, present := c[flag]
	return present && !strings.EqualFold(asText(v), "true") && asText(v) != "1"
}

// fromEntra reports whether the issuer is Microsoft Entra, which vouches for an address only by the optional claim xms_edov.
func (c claims) fromEntra() bool {
	u, err := url.Parse(c.text("iss"))
	domains := []string{
		"microsoftonline.com", "microsoftonline.us", "microsoftonline.cn", "sts.windows.net", "sts.chinacloudapi.cn", "ciamlogin.com",
	}
	return err == nil && slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix("."+u.Hostname(), "."+domain) })
}

// omits reports whether the token says that a claim is kept elsewhere, as Entra does for someone in many groups.
func (c claims) omits(name string) bool {
	elsewhere, _ := c["_claim_names"].(map[string]any)
	for outer := range elsewhere {
		if name == outer || strings.HasPrefix(name, outer+".") {
			return true
		}
	}
	return name == "groups" && c["hasgroups"] != nil && !c.saysFalse("hasgroups")
}

// logins returns the names that the token's holder goes by at their provider.
func (c claims) logins() (names []string) {
	for _, name := range []string{subjectClaim, "oid", "email", "preferred_username", "upn"} {
		if c.text(name) != "" {
			names = append(names, c.text(name))
		}
	}
	return names
}
