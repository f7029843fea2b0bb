package faults

import "testing"

func TestAnInvisibleCharacterInARequestsID(t *testing.T) {
	tt := shop(t, requiring(`!lookup("Dispute", args.groups[0][0]).hasValue()`), `{"covers":["Dispute"],"source":"bank"}`)
	const args = `"amount":"1.00 EUR","groups":[["1"]]}`
	tt.Expect(withArgs(`{"order":"1",`+args), allow)
	tt.Expect(withArgs(`{"order":"1\u2060",`+args), deny, "INVALID_ARGUMENTS", "U+2060")
	tt.Expect(withArgs(`{"order":"1","amount":"1.00 EUR","groups":[["1\u2060"]]}`), review, "U+2060")

	twin := withArgs(`{"order":"1",` + args)
	twin.Principal = "7\u200b"
	tt.Expect(twin, deny, "INVALID_ARGUMENTS", "U+200B")
}
