package rows_test

import (
	"io"
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/ingest/internal/rows"
)

// checkCells reads each key as a column of a table, with ~ between its cells.
func checkCells(t *testing.T, c rows.Column, options rows.Options, cases map[string]string) {
	t.Helper()
	for cells, want := range cases {
		t.Run(cells, func(t *testing.T) {
			f := file("f.tsv", "n\tv\n1\t"+strings.ReplaceAll(cells, "~", "\n1\t"), options)
			got, err := read(f, c)
			var values []string
			for row := range strings.SplitSeq(got, "; ") {
				_, v, _ := strings.Cut(row, ": ")
				values = append(values, v)
			}
			check(t, strings.Join(values, "~"), err, want)
			if err == nil {
				return
			}
			personal := c
			personal.Personal = true
			for cell := range strings.SplitSeq(cells, "~") {
				if _, err := read(f, personal); err == nil || strings.Contains(err.Error(), `"`+cell) {
					t.Errorf("as a personal column: %v", err)
				}
			}
		})
	}
}

func TestStrings(t *testing.T) {
	checkCells(t, col("v", schema.String), rows.Options{}, map[string]string{
		"0012~N/A~1E5~12E+3x~'90s~1.50": "0012~N/A~1E5~12E+3x~'90s~1.50",
		"Zoe\u0308~a\u00a0b~x\x00":      "Zoë~a b~x",
		"'+1 555~'=1+1~'01234-5678":     "+1 555~=1+1~01234-5678",
		"1.23457E+11":                   `!f.tsv:2: column "v": "1.23457E+11"…rounded`,
		"1,23457E+11":                   "!rounded",
		"1E+15":                         "!rounded",
		"#REF!":                         "!spreadsheet's error",
		"Zo\ufffd":                      "!--encoding",
	})
}

func TestBools(t *testing.T) {
	checkCells(t, col("v", schema.Bool), rows.Options{}, map[string]string{
		"true~TRUE~Yes~y~1~T~on": "true~true~true~true~true~true~true",
		"False~NO~n~0~0.0~off":   "false~false~false~false~false~false",
		"2":                      "!not true or false",
		"none":                   "!nulls",
	})
}

func TestInts(t *testing.T) {
	checkCells(t, col("v", schema.Int), rows.Options{}, map[string]string{
		"007~-3~+3~3.0~500000.0~8.48E10~-0": "7~-3~3~3~500000~84800000000~0",
		"1,234,567~1,000":                   "1234567~1000",
		"-9223372036854775808":              "-9223372036854775808",
		"9223372036854775808":               "!too large",
		"3.5":                               "!not a whole number",
		"1.000":                             "!--decimal",
		"1.23457E+11":                       "!rounded",
	})
}

func TestDecimals(t *testing.T) {
	cases := map[string]string{
		"1234.5~1,234.50~1 234.5~1'234.5~1’234.5~1.2345E+03~１２３４．５": "1234.5~1234.5~1234.5~1234.5~1234.5~1234.5~1234.5",
		"1234,5~1.234,50~1\u00a0234,5~1\u202f234,500~1,2345e3":      "1234.5~1234.5~1234.5~1234.5~1234.5",
		"-1.5~−1.5~(1.5)~1.5-~- 1.5~-0.0":                           "-1.5~-1.5~-1.5~-1.5~-1.5~0",
		"12,34,567.8~.5~0.123~1234.567~1e-3~1.234E2~100":            "1234567.8~0.5~0.123~1234.567~0.001~123.4~100",

		"1,234":                 `!f.tsv:2: column "v": "1,234"…decimal in the map…--decimal`,
		"1.234~5~1 000~1,234":   "!:2…no other cell shows",
		"1,234~0.5":             "1234~0.5",
		"1,234~0,5":             "1.234~0.5",
		"1.234~1.234.567~1,234": "1234~1234567~1.234",
		"1,234~0.5~0,5":         "!:2…comma (line 4…point (line 3",
		"0.5~1,234~0,5":         "!:3…has both",
		"0.5~0,5":               "!:3…has both…--decimal",
		"1,234~0.5 kg":          "!:2…no other cell shows",

		"25%": "!percentage…--percent", "$5": "!money", "1e400": "!40 digits", strings.Repeat("9", 41): "!40 digits",
		"N/A": "!nulls", "NULL": "!nulls", "-": "!nulls", "NaN": "!nulls", "#DIV/0!": "!nulls",
	}
	for bad := range strings.SplitSeq("1,23,4|12,34.5|1.234,567.8|1,234.567,8|1,234 567.1|0,123.4|1 2|1234,567.8|5.|--5|(5|5)|(-5)|5+|1e|1-2|1e2e3|inf|0x10|10²|5k|about 5|1_000|1.2.3|1,5e|.,5|2026-01-02", "|") {
		cases[bad] = "!is not a"
	}
	checkCells(t, col("v", schema.Decimal), rows.Options{}, cases)
	checkCells(t, col("v", schema.Decimal), rows.Options{Decimal: "comma"}, map[string]string{"1,234~1.234": "1.234~1234", "0.5": "!decimal point, not comma…--decimal"})
	checkCells(t, col("v", schema.Decimal), rows.Options{Percent: "points"}, map[string]string{"25%~12,5 %~3": "25~12.5~3"})
	checkCells(t, col("v", schema.Decimal), rows.Options{Percent: "fraction"}, map[string]string{"25%~-0.5%~1,250.5%~1,250%~3": "0.25~-0.005~12.505~12.5~3"})
	checkCells(t, optional(col("v", schema.Decimal)), rows.Options{Decimal: "point", Nulls: []string{"N/A"}}, map[string]string{"1,234~1.234~N/A~": "1234~1.234~blank~blank"})
}

func TestMoney(t *testing.T) {
	in := func(code string) rows.Column { return rows.Column{Name: "v", Kind: schema.Money, Currency: code} }
	checkCells(t, in("usd"), rows.Options{}, map[string]string{
		"5~$5.00~US$ 5~5 usd~USD5.0000~$5 USD": "5.00 USD~5.00 USD~5.00 USD~5.00 USD~5.00 USD~5.00 USD",
		"-$5~$-5~($5)~$(5.00)~(5) USD":         "-5.00 USD~-5.00 USD~-5.00 USD~-5.00 USD~-5.00 USD",
		"€5":                                   "!not an amount of USD", "5 CAD": "!not an amount of USD", "CA$5": "!not an amount of USD",
		"$5k": "!not an amount", "5.00 CR": "!not an amount", "5%": "!not an amount",
		"0.125": "!too many decimal places; USD has 2",
		"1,234": "!--decimal",
	})
	checkCells(t, in("CAD"), rows.Options{}, map[string]string{"$5~CA$5": "5.00 CAD~5.00 CAD", "US$5": "!not an amount of CAD"})
	checkCells(t, in("EUR"), rows.Options{}, map[string]string{"1.234,5 €": "1234.50 EUR", "$5": "!not an amount of EUR"})
	checkCells(t, in("JPY"), rows.Options{}, map[string]string{"¥500.00~￥500": "500 JPY~500 JPY", "5.5": "!JPY has 0"})
	checkCells(t, in(""), rows.Options{}, map[string]string{"5 eur": "5.00 EUR", "$5": "!no currency"})

	amount := rows.Column{Name: "v", Kind: schema.Money, CurrencyFrom: "c", Optional: true}
	for row, want := range map[string]string{
		"1,5,eur": "2: 5.00 EUR|eur", "1,,": "2: blank|blank", "1,5,": "!no currency", "1,5,euro": `!in "c"…ISO 4217`, "1,5 USD,EUR": "!not an amount of EUR", "1,5,#N/A": `!column "c"`,
	} {
		got, err := read(file("f.csv", "n,v,c\n"+row, rows.Options{SkipFooter: "0"}), amount, optional(col("c", schema.String)))
		check(t, got, err, want)
	}
}

func TestDates(t *testing.T) {
	cases := map[string]string{
		"03/04/2026":                       `!f.tsv:2: column "v": "03/04/2026"…date_order in the map…--date-order`,
		"03/04/2026~13/04/2026":            "2026-04-03~2026-04-13",
		"3/4/2026~4/13/2026":               "2026-03-04~2026-04-13",
		"04/04/2026":                       "2026-04-04",
		"03/04/2026~13.04.2026~2026/04/13": "!:2…no other cell shows",
		"03/04/2026~31/04/2026":            "!:2…no other cell shows",
		"03/04/2026~13/04/2026~04/13/2026": "!:2…dmy (line 3…mdy (line 4",
		"13/04/2026~04/13/2026":            "!:3…has both",
		"13/04/26":                         "!two digits…--first-year", "13-Apr-26": "!two digits", "1st2nd2026": "!not a date",
		"46085": "!bare number", "1772582400": "!bare number",
		"2026-02-29": "!not a day", "31/31/2026": "!not a day", "0000-00-00": "!not a day", "2026-13-04": "!not a day",
		"2026-03": "!not a date", "Marchy 4 2026": "!not a date", "2026-03-04x": "!not a date", "2026-03/04": "!not a date", "2026-03-04 25:00": "!not a date",
		"2026-03-04T23:00:00Z": "!instant…--timezone",
	}
	for same := range strings.SplitSeq("2026-03-04|2026/3/4|2026.03.04|20260304|4 Mar 2026|04-MAR-2026|March 4th, 2026|Mar. 4, 2026|Wed, 4 March 2026|2026-Mar-04|04MAR2026|2026-03-04 23:59|2026-03-04T00:00:00+09:00", "|") {
		cases[same] = "2026-03-04"
	}
	c := col("v", schema.Date)
	checkCells(t, c, rows.Options{}, cases)
	checkCells(t, c, rows.Options{DateOrder: "dmy"}, map[string]string{"03.04.2026~2026-03-04": "2026-04-03~2026-03-04", "04/13/2026": "!mdy, not dmy…--date-order"})
	checkCells(t, c, rows.Options{FirstYear: "1950"}, map[string]string{"13-Apr-49~Apr 13, 50~1 Jan 00": "2049-04-13~1950-04-13~2000-01-01", "13/04/26": "!dmy, mdy or ymd"})
	checkCells(t, c, rows.Options{FirstYear: "2000", DateOrder: "mdy"}, map[string]string{"3/4/26~2/29/00": "2026-03-04~2000-02-29", "26/03/04": "!dmy, not mdy"})
	checkCells(t, c, rows.Options{FirstYear: "2000", DateOrder: "ymd"}, map[string]string{"26/03/04~26-Mar-04~Mar 4, 26": "2026-03-04~2026-03-04~2026-03-04"})
	checkCells(t, c, rows.Options{DateOrder: "ymd"}, map[string]string{"2026/03/04": "2026-03-04", "03/04/2026": "!--date-order"})
	checkCells(t, c, rows.Options{Timezone: "Europe/Berlin"}, map[string]string{
		"2026-03-04T12:00:00Z~2026-03-03T23:00:00Z": "2026-03-04~2026-03-04",
		"2026-03-04T23:30:00Z":                      "!another day in Europe/Berlin",
	})
}

func TestTimestamps(t *testing.T) {
	cases := map[string]string{
		"2025-01-15T22:41:00.25Z~2025-01-15 12:05 AM UTC~2025-01-15 12:05 p.m. UTC": "2025-01-15T22:41:00.25Z~2025-01-15T00:05:00Z~2025-01-15T12:05:00Z",

		"2025-01-15 17:41":     "!no offset…timezone in the map…--timezone",
		"2025-01-15":           "!--timezone",
		"2025-01-15 17:41 CST": "!by letters",
		"1736980860":           "!bare number",
	}
	for same := range strings.SplitSeq("2025-01-15T22:41:00Z|2025-01-15t22:41z|2025-01-15 17:41:00 -0500|2025-01-15 17:41-05|2025-01-16T04:11:00.000+05:30|1/15/2025 10:41 PM UTC|Wed, 15 Jan 2025 22:41:00 GMT|January 15, 2025 at 5:41\u202fpm GMT-5", "|") {
		cases[same] = "2025-01-15T22:41:00Z"
	}
	for bad := range strings.SplitSeq("13:00 PM Z|0:10 AM Z|24:00Z|10:60Z|10:5Z|10Z|10:00+25|10:00+5:3|10:00Z+01|10:00:00.Z|10:00+", "|") {
		cases["2025-01-15 "+bad] = "!not a date"
	}
	c := col("v", schema.Timestamp)
	checkCells(t, c, rows.Options{}, cases)
	checkCells(t, c, rows.Options{Timezone: "Europe/Berlin"}, map[string]string{
		"2026-07-01~2026-01-01 10:00~2026-01-01 10:00Z": "2026-06-30T22:00:00Z~2026-01-01T09:00:00Z~2026-01-01T10:00:00Z",
		"2026-03-29 01:59~2026-03-29 03:00":             "2026-03-29T00:59:00Z~2026-03-29T01:00:00Z",
		"2026-10-25 01:59~2026-10-25 03:00":             "2026-10-24T23:59:00Z~2026-10-25T02:00:00Z",
		"2026-03-29 02:00":                              "!skipped in Europe/Berlin",
		"2026-10-25 02:00":                              "!twice in Europe/Berlin",
	})
}

func TestDurations(t *testing.T) {
	checkCells(t, col("v", schema.Duration), rows.Options{}, map[string]string{
		"90m~1h30m~1h 30 min~1,5 hours~1:30:00~PT1H30M": "1h30m0s~1h30m0s~1h30m0s~1h30m0s~1h30m0s~1h30m0s",
		"2d~2 Days~P1DT24H~48:00:00~-1w":                "48h0m0s~48h0m0s~48h0m0s~48h0m0s~-168h0m0s",

		"90": "!with a unit", "P1M": "!not a duration", "1M": "!not a duration", "1 month": "!not a duration", "0:10:00h1": "!not a duration",
		"1:30": "!hours and minutes, or", "1.500 h": "!--decimal", "999999d": "!292 years",
	})
}

func TestOnlyNumberAndDateColumnsShowAConvention(t *testing.T) {
	f := file("f.csv", "a;b\n1.234;0,5\n", rows.Options{})
	got, err := read(f, col("a", schema.Decimal), col("b", schema.Decimal))
	check(t, got, err, "2: 1234|0.5")
	got, err = read(f, col("a", schema.Decimal), col("b", schema.String))
	check(t, got, err, "!--decimal")
}

func TestTheFileIsOpenedAgainOnlyForAnAmbiguousCell(t *testing.T) {
	for content, want := range map[string]int{"a\n0.5\n2\n": 1, "a\n1.234\n2.345\n0.5\n": 2, "a\n1.234\n2.345\n": 2} {
		f, opened := file("f.csv", content, rows.Options{}), 0
		open := f.Open
		f.Open = func() (io.ReadCloser, error) { opened++; return open() }
		for _, err := range f.Read([]rows.Column{col("a", schema.Decimal)}) {
			if err != nil {
				t.Fatal(err)
			}
		}
		if opened != want {
			t.Errorf("%q was opened %d times", content, opened)
		}
	}
}
