package ingest_test

import (
	"testing"

	"github.com/precept-graph/precept/ingest"
)

func TestANullMarkMakesNoID(t *testing.T) {
	convert := func(keys, id, rows string) []string {
		m := mapOf(t, keys+"\ncolumns: {id: , note: }\nlet: {prefixed: '\"c-\" + row.id.lowerAscii()'}\nfacts: [{node: {Order: '"+id+"'}}]")
		return converted(ingest.Conversion{Map: m, Key: testKey}, "id,note\n"+rows)
	}
	for _, mark := range []string{"null", "NULL", "None", "N/A", `\N`, "NaN", "undefined", "<null>", "-"} {
		for _, id := range []string{"row.id", "row.id.upperAscii()", "prefixed", "hash(row.id)"} {
			expectLines(t, mark+" in "+id, convert("", id, mark+",x"), "error: in.csv:2: …list it under nulls…")
		}
	}
	expectLines(t, "a real one", convert("not_nulls: [NA]", "row.id", "NA,x"), "node:Order/NA")
	expectLines(t, "in another column", convert("", "prefixed", "a-1,-\nnullable,null"), "node:Order/c-a-1", "node:Order/c-nullable")
	expectLines(t, "a constant", convert("", `"none"`, "1,x"), "node:Order/none")

	const accounts = "salesforce-accounts"
	expectLines(t, accounts, convertBuiltin(t, accounts, "Id,Name,ParentId\na,Acme,null", "edge:parent"), "edge:parent,from:Account/a,to:null")
	expectLines(t, accounts, convertBuiltin(t, accounts, "Id,Name,ParentId\na,Acme,None", "edge:parent"), `error: in.csv:2: "None" is no id…`)
}

func TestAnInvisibleCharacterMakesNoSecondID(t *testing.T) {
	c := ingest.Conversion{Map: mapOf(t, "columns: {id: , email: }\nfacts: [{node: {Order: row.id}}, {node: {Customer: hash(row.email)}}]"), Key: testKey}
	for _, invisible := range []string{"\u2060", "\u00ad", "\u200d", "\u2066", "\u061c"} {
		expectLines(t, "at the ends", converted(c, "id,email\n"+invisible+"12"+invisible+",a"+invisible+"@x.example"), "node:Order/12", "node:Customer/"+hashed("a@x.example"))
	}
	for _, id := range []string{"1\u20602", "12\ufe0f", "12\u3164", "12\U000e0041"} {
		expectLines(t, id, converted(c, "id,email\n"+id+",a"), "error: in.csv:2: …has the invisible character U+…")
	}
}
