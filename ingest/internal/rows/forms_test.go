package rows_test

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/ingest/internal/rows"
)

// TestMain makes the property the same in each run, unless the command line says otherwise.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

type order struct {
	id, note string
	mills    int // thousandths
	day      time.Time
	paid     bool
}

func orderColumns() []rows.Column {
	return []rows.Column{col("order id", schema.String), optional(col("note", schema.String)), col("weight", schema.Decimal), col("due on", schema.Date), col("paid", schema.Bool)}
}

func pick[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

func drawOrder(t *rapid.T) order {
	return order{
		id:    rapid.StringMatching(`0?[A-D0-9]{1,5}`).Draw(t, "id"),
		note:  rapid.StringMatching(`([a-cé名]([a-c ,;|\t"\n'=]{0,6}[a-c"])?)?`).Draw(t, "note"),
		mills: rapid.IntRange(-3000, 3000).Draw(t, "weight") * pick(t, "scale", 1, 10, 1000, 12_345),
		day:   time.Date(2026, 1, rapid.IntRange(1, 365).Draw(t, "day"), 0, 0, 0, 0, time.UTC),
		paid:  rapid.Bool().Draw(t, "paid"),
	}
}

func (o order) weight(group, mark string) string {
	size := max(o.mills, -o.mills)
	text := strconv.Itoa(size / 1000)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + group + text[i:]
	}
	if size%1000 != 0 {
		text += mark + strings.TrimRight(fmt.Sprintf("%03d", size%1000), "0")
	}
	if o.mills < 0 {
		text = "-" + text
	}
	return text
}

// layOut returns the orders as cells, in some spelling and with some titles and footers around them,
// and the options that say what the spelling is.
func layOut(t *rapid.T, orders []order) ([][]string, rows.Options) {
	marks := pick(t, "marks", [3]string{"", ".", "point"}, [3]string{",", ".", "point"}, [3]string{"'", ".", "point"}, [3]string{"", ",", "comma"}, [3]string{".", ",", "comma"}, [3]string{"\u00a0", ",", "comma"})
	dates := pick(t, "dates", [2]string{time.DateOnly, ""}, [2]string{"02/01/2006", "dmy"}, [2]string{"1/2/2006", "mdy"}, [2]string{"2.1.2006", "dmy"}, [2]string{"Jan 2, 2006", ""})
	bools := pick(t, "bools", map[bool]string{true: "TRUE", false: "FALSE"}, map[bool]string{true: "y", false: "n"}, map[bool]string{true: "1", false: "0"})
	header := strings.Split(pick(t, "header", "order id,note,weight,due on,paid,x", "ORDER_ID,NOTE,WEIGHT,DUE_ON,PAID,X", "OrderId ,Note,Weight,Due\u00a0On,Paid,Other"), ",")
	table := [][]string{header}
	for _, o := range orders {
		table = append(table, pick(t, "between", nil, nil, nil, [][]string{make([]string, 6)}, [][]string{header})...)
		table = append(table, []string{o.id, o.note, o.weight(marks[0], marks[1]), o.day.Format(dates[0]), bools[o.paid], "x"})
	}
	places := rapid.Permutation([]int{0, 1, 2, 3, 4, 5}).Draw(t, "places")
	left, right := make([]string, pick(t, "left", 0, 1)), make([]string, pick(t, "right", 0, 2))
	for i, row := range table {
		moved := make([]string, len(row))
		for from, to := range places {
			moved[to] = row[from]
		}
		table[i] = slices.Concat(left, moved, right)
	}
	title := pick(t, "title", nil, [][]string{{"Orders, by id"}, {""}}, [][]string{{"Run on", "2026-01-02"}})
	footer := pick(t, "footer", nil, [][]string{{""}, {"Exported on 2 January"}}, [][]string{{"Grand Total", "5"}})
	return slices.Concat(title, table, footer), rows.Options{Decimal: marks[2], DateOrder: dates[1]}
}

func save(t *rapid.T, table [][]string) (name, content string) {
	if pick(t, "workbook", false, false, false, false, true) {
		cells := make([][]any, len(table))
		for i, row := range table {
			for _, text := range row {
				cells[i] = append(cells[i], text)
			}
		}
		return "f.xlsx", workbook(t, sheet("Sheet1", cells...))
	}
	delimiter, pad, end := pick(t, "delimiter", ",", ";", "\t", "|"), pick(t, "pad", "", " "), pick(t, "end", "\n", "\r\n", "\r")
	quoteAll := rapid.Bool().Draw(t, "quote all")
	content = pick(t, "sep", "", "sep="+delimiter+"\n")
	for _, row := range table {
		texts := slices.Clone(row)
		for i, text := range row {
			if quoteAll || strings.ContainsAny(text, delimiter+"\"\n") {
				texts[i] = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
			}
		}
		content += strings.Join(texts, pad+delimiter+pad) + "\n"
	}
	content = strings.ReplaceAll(content, "\n", end) + pick(t, "last", "", "\x1a", end)
	return pick(t, "name", "f.csv", "f.tsv", "-"), pick(t, "encoding", content, "\ufeff"+content, utf16(content, unicode.UseBOM))
}

func TestEveryFormReadsAsTheCleanOneOrNamesItsOption(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		orders := rapid.SliceOfN(rapid.Custom(drawOrder), 0, 6).Draw(t, "orders")
		var want []string
		for _, o := range orders {
			note := o.note
			if note == "" {
				note = "blank"
			}
			want = append(want, fmt.Sprintf("%s|%s|%s|%s|%t", o.id, note, o.weight("", "."), o.day.Format(time.DateOnly), o.paid))
		}
		table, settled := layOut(t, orders)
		name, content := save(t, table)
		for _, options := range []rows.Options{{}, settled} {
			var got []string
			for row, err := range file(name, content, options).Read(orderColumns()) {
				if err != nil {
					t.Fatalf("%v in %q", err, content)
				}
				for i, v := range row.Values {
					doubt, _ := v.(error)
					if doubt != nil && options.Decimal == "" && len(got) < len(want) && strings.Contains(doubt.Error(), "no other cell shows which; set") {
						o := orders[len(got)]
						row.Values[i] = map[int]any{2: o.weight("", "."), 3: o.day.Format(time.DateOnly)}[i]
					}
				}
				got = append(got, show(row.Values))
			}
			if !slices.Equal(got, want) {
				t.Fatalf("got %q\nwant %q\nof %q", got, want, content)
			}
		}
	})
}

func FuzzAnyFileGivesRowsOrAnInputError(f *testing.F) {
	for _, seed := range []string{
		"sep=;\nTitle\na;b\n\"1.234,5 €\";=\"01\"\nTotal;5\n", "a,b\n\"Wed, 4th Mar 26 5:41 pm GMT-5\",P1DT2H\n3/4/2026,(1e3)\n\n(2 rows)", "a\"\nb\"", `{"data":[{"a":{"b":[1]}},{"A":"1:30:00"}]}`,
	} {
		f.Add(seed)
	}
	var columns []rows.Column
	for kind := schema.String; kind <= schema.Duration; kind++ {
		columns = append(columns, rows.Column{From: []string{"a.b", "a"}, Kind: kind, Currency: "EUR"}, rows.Column{From: []string{"b"}, Kind: kind, Missing: rows.MissingSaysNothing})
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, header := range [][]string{nil, {"a"}} {
			in := file("-", content, rows.Options{Header: header, Within: "data", Timezone: "UTC", FirstYear: "1950", Percent: "fraction"})
			_, err := in.Sample()
			results := []any{err}
			for row, err := range in.Read(columns) {
				results = append(append(results, err), row.Values...)
			}
			for _, result := range results {
				if err, ok := result.(error); ok {
					check(t, "", err, "!-")
				}
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	const n = 50_000
	columns := []rows.Column{
		col("id", schema.String), col("email", schema.String), col("created", schema.Timestamp),
		{Name: "total", Kind: schema.Money, CurrencyFrom: "currency"}, col("currency", schema.String), col("quantity", schema.Int),
	}
	var csv, jsonl strings.Builder
	cells := [][]any{{"id", "email", "created", "total", "currency", "status", "item", "quantity"}}
	csv.WriteString("id,email,created,total,currency,status,item,quantity\n")
	for i := range n {
		row := []any{fmt.Sprint("A", i), fmt.Sprintf("buyer%d@example.com", i%999), "2025-01-15 17:41:00 -0500", float64(i) / 100, "USD", "paid", "Blue widget, large", i % 9}
		fmt.Fprintf(&csv, "%s,%s,%s,%.2f,%s,%s,%q,%d\n", row...)
		fmt.Fprintf(&jsonl, `{"id":%q,"email":%q,"created":%q,"total":%.2f,"currency":%q,"status":%q,"item":%q,"quantity":%d}`+"\n", row...)
		cells = append(cells, row)
	}
	for _, f := range []rows.File{file("csv", csv.String(), rows.Options{}), file("jsonl", jsonl.String(), rows.Options{}), file("xlsx", workbook(b, sheet("Sheet1", cells...)), rows.Options{})} {
		b.Run(f.Name, func(b *testing.B) {
			b.ReportAllocs()
			count := 0
			for b.Loop() {
				for row, err := range f.Read(columns) {
					count++
					if err != nil || slices.ContainsFunc(row.Values, func(v any) bool { _, bad := v.(error); return bad }) {
						b.Fatal(row, err)
					}
				}
			}
			b.ReportMetric(float64(count)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
