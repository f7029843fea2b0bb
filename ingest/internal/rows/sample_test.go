package rows_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/precept-graph/precept/ingest/internal/rows"
)

// sampled returns a file's guessed columns as "name<from kind", with ? for optional and * for personal.
func sampled(f rows.File) (string, error) {
	columns, err := f.Sample()
	var texts []string
	for _, c := range columns {
		text := fmt.Sprintf("%s<%s %s", c.Name, c.From[0], strings.Fields("string bool int decimal money date timestamp")[c.Kind])
		if c.Optional {
			text += "?"
		}
		if c.Personal {
			text += "*"
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, ", "), err
}

func TestSampleGuessesColumns(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{"f.csv", "Report\n\nOrder No;Größe;Paid;Due;Seen\n1;1,5;yes;03/04/2026;2026-01-02 10:00\n2;2;NO;;2026-01-03\n\nExported on Friday\n",
			"order_no<Order No string, grosse<Größe decimal, paid<Paid bool, due<Due date?, seen<Seen timestamp"},
		{"f.csv", "a,b,c,d,e,Total\n012,12345678901234567890,12E3,7,,5\n13,1,1,8.48E10,,6\n",
			"a<a string, b<b string, c<c string, d<d decimal, e<e string?, total<Total decimal"},
		{"f.csv", "in,2nd try,名前,住所,accountID,URLPath,a (b),a.b\nx,x,x,x,x,x,x,x\n",
			"in_value<in string, column_2nd_try<2nd try string, column<名前 string, column_2<住所 string, account_id<accountID string, url_path<URLPath string, a_b<a (b) string, a_b_2<a.b string"},
		{"f.csv", "who,reach,First Name,BILLINGSTREET,DOB,Item name,Email ok\nann@example.com,+49 30 123456,Ann,Elm St,1990-01-02,Nail,true\n",
			"who<who string*, reach<reach string*, first_name<First Name string*, billingstreet<BILLINGSTREET string*, dob<DOB date*, item_name<Item name string, email_ok<Email ok bool"},
		{"f.csv", "x,x,y\n1,2,3\n", "y<y int"},
		{"f.csv", "a,b\n", "a<a string?, b<b string?"},
		{"f.csv", "ann@example.com,12.5\nbo@example.com,3\n", "!:1…not a header"},
		{"f.jsonl", `{"id":"c1","n":1,"tags":["a"],"to":{"email":"a@example.com"},"x":null}` + "\n" + `{"id":"c2","n":2.5,"to":null,"ok":true,"zip":"01234"}`,
			"id<id string, n<n decimal, to_email<to.email string?*, x<x string?, ok<ok bool?, zip<zip string?*"},
		{"f.json", "[]", "!no columns"},
		{"f.xlsx", workbook(t, sheet("Sheet1", []any{"Notes"}), sheet("Data", []any{"a", "b"}, []any{1, 0.5})), "a<a int, b<b decimal"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := file(c.name, c.content, rows.Options{Timezone: "UTC", DateOrder: "dmy"})
			got, err := sampled(f)
			check(t, got, err, c.want)
			if err == nil {
				columns, _ := f.Sample()
				if _, err := read(f, columns...); err != nil {
					t.Errorf("the columns do not read their own sample: %v", err)
				}
			}
		})
	}
}

func TestSampleNotesAListThatMayHoldTheRows(t *testing.T) {
	f, notes := file("f.json", `{"count":2,"data":[{"n":1},{"n":2}]}`, rows.Options{}), ""
	f.Note = func(note string) { notes += note }
	got, err := sampled(f)
	check(t, got, err, "count<count int")
	if !strings.Contains(notes, `"data"; if it holds the rows, give it as within`) {
		t.Errorf("noted %q", notes)
	}
	f.Within = "data"
	got, err = sampled(f)
	check(t, got, err, "n<n int")
}

func TestSampleReadsOnlyTheStart(t *testing.T) {
	for _, f := range []rows.File{endless("f.csv", "a,b\n", "1,x\n"), endless("f.json", "[", `{"a":1,"b":"x"},`)} {
		got, err := sampled(f)
		check(t, got, err, "a<a int, b<b string")
	}
}
