package load_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/store"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func expectRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestAnUndatedExportUndoesNothingThatWasDated(t *testing.T) {
	const dated = `"source":"erp","as_of":"2026-05-10"}`
	for name, later := range map[string]string{
		"a retraction":    `{"node":"Member/1","retract":true,` + dated,
		"an end":          `{"node":"Member/1","valid_from":"always","valid_to":"2026-05-10",` + dated,
		"a value":         `{"node":"Member/1","props":{"level":9},` + dated,
		"an ended edge":   `{"edge":"plays","from":"1","to":"red","retract":true,` + dated,
		"a new edge":      `{"edge":"plays","from":"1","to":"blue",` + dated,
		"a new node":      `{"node":"Member/new",` + dated,
		"a later listing": `{"covers":["plays"],"of":"Member/1","snapshot":true,` + dated,
	} {
		t.Run(name, func(t *testing.T) {
			tt, export := club(t), roster(members(20))
			file(t, tt, "members", export)
			tt.SetClock(now)
			tt.Facts(later)
			want, before := fields(t, tt, "Member/1", now), keys(t, tt.Store, store.Range{})
			_, err := tryFile(t, tt, "members", export, "--snapshot", "--yes")
			expectRefusal(t, err, "--as-of")
			if !strings.Contains(name, "new") { // only a snapshot ends what it does not list
				_, err = tryFile(t, tt, "members", export)
				expectRefusal(t, err, "as of 2026-05-10")
			}
			if notes := file(t, tt, "members", export, "--snapshot", "--dry-run").GetNotes(); !strings.Contains(fmt.Sprint(notes), "--as-of") {
				t.Errorf("a dry run notes %q", notes)
			}
			if !slices.Equal(before, keys(t, tt.Store, store.Range{})) {
				t.Error("the refused loads left records")
			}
			file(t, tt, "members", export, "--snapshot", "--as-of", "2026-05-09")
			covered := strings.NewReplacer("?", "", "none", "") // the snapshot does make absences known
			if got := fields(t, tt, "Member/1", now); covered.Replace(fmt.Sprint(got)) != covered.Replace(fmt.Sprint(want)) {
				t.Errorf("the older export changed %q to %q", want, got)
			}
		})
	}
}

func TestAnExportsOwnDatesTellWhetherItIsOlder(t *testing.T) {
	const accounts = "salesforce-accounts"
	export := func(name, day string) string {
		return "Id,Name,SystemModstamp\na," + name + ",2026-05-" + day + "T00:00:00Z\nb,Other,2026-05-02T00:00:00Z"
	}
	tt := New(t, now)
	file(t, tt, accounts, export("First", "01"))
	file(t, tt, accounts, export("Second", "05"), "--snapshot")
	_, err := tryFile(t, tt, accounts, export("First", "01"), "--snapshot")
	expectRefusal(t, err, "Account/a.name as of 2026-05-05")
	file(t, tt, accounts, export("Third", "07"), "--snapshot")
	expectFields(t, tt, "Account/a", "name=Third")

	tt = New(t, now) // a bare date is midnight, and the export was made after that day's rows
	file(t, tt, accounts, "Id,Name,SystemModstamp\na,Morning,2026-05-05T08:00:00Z")
	file(t, tt, accounts, "Id,Name,SystemModstamp\na,Noon,2026-05-05T12:00:00Z", "--snapshot", "--as-of", "2026-05-05")
	expectFields(t, tt, "Account/a", "name=Noon")
}

func TestAnEditedPackFileUndoesNothingThatWasDated(t *testing.T) {
	tt, pack := club(t), clubPack(clubMap)
	const first = `{"node":"Member/1","props":{"level":1},"source":"erp"}` + "\n"
	pack["facts/members.jsonl"] = first
	if _, err := tt.TryPack(pack); err != nil {
		t.Fatal(err)
	}
	tt.SetClock(now)
	tt.Facts(`{"node":"Member/1","retract":true,"source":"erp","as_of":"2026-05-10"}`)
	pack["facts/members.jsonl"] = first + `{"node":"Member/2","source":"erp"}`
	_, err := tt.TryPack(pack)
	expectRefusal(t, err, "facts/members.jsonl:1: it would undo what erp said of Member/1")
	tt.Facts(first) // a line that is sent by itself speaks of the present
	expectFields(t, tt, "Member/1", "level=1")
}

// contract is a period of 2026, by its months, of an edge or a property. It has no end where to is 0.
func contract(subject string, from, to int, more string) string {
	if to > 0 {
		more += fmt.Sprintf(`,"valid_to":"2026-%02d-01"`, to)
	}
	return fmt.Sprintf(`{%s,"source":"erp","valid_from":"2026-%02d-01"%s}`+"\n", subject, from, more)
}

func TestAnUndatedPeriodDropsNoOther(t *testing.T) {
	for _, subject := range []string{`"edge":"plays","from":"1","to":"red"`, `"node":"Member/1","props":{"level":1}`, `"node":"Member/1"`} {
		of := func(from, to int, more ...string) string { return contract(subject, from, to, strings.Join(more, "")) }
		for _, c := range []struct {
			first, second string
			refused       bool
		}{
			{of(3, 4), of(1, 2), true},
			{of(3, 0), of(1, 3), true},
			{of(3, 6), of(1, 4), true},
			{of(1, 12), of(3, 4), true},
			{of(3, 4), of(1, 2) + of(5, 6), true},
			{of(1, 2), of(3, 4), false},
			{of(1, 0), of(1, 5), false},
			{of(1, 12), of(1, 5), false},
			{of(3, 4), of(1, 2) + of(3, 4), false},
			{of(3, 4), of(1, 2, `,"correction":true`), false},
			{of(3, 4), of(1, 2, `,"as_of":"2026-05-01"`), false},
		} {
			tt := club(t)
			tt.Facts(c.first)
			if _, err := tt.TryFacts(c.second); (err != nil) != c.refused || err != nil && !strings.Contains(err.Error(), "to keep both periods") {
				t.Errorf("%s%sgot %v", c.first, c.second, err)
			}
		}
	}
}

func TestADryRunNamesEveryLostPeriod(t *testing.T) {
	for subject, title := range map[string]string{
		`"edge":"plays","from":"1","to":"red"`: "Member/1 plays Team/red", `"node":"Member/1","props":{"level":1}`: "Member/1.level", `"node":"Member/2"`: "Member/2",
	} {
		tt, earlier := club(t), `{"node":"Member/1","source":"erp","valid_from":"always"}`+"\n"
		var want []string
		for month := 3; month < 12; month += 2 {
			earlier += contract(subject, month, month+1, "")
			want = append(want, fmt.Sprintf("%s is lost from 2026-%02d-01 to 2026-%02d-01", title, month, month+1))
		}
		tt.Facts(earlier)
		tt.SetClock(now)
		for _, date := range []string{"", `,"as_of":"2026-05-20"`} {
			var got []string
			for _, c := range file(t, tt, "", contract(subject, 1, 2, date), "--dry-run").GetChanges() {
				got = append(got, c.GetExamples()...)
			}
			if !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestAFileOfFactsWithASnapshotThatEndsMuchMustBeConfirmed(t *testing.T) {
	tt := club(t)
	file(t, tt, "members", roster(members(20)))
	const snapshot = `{"covers":["Member"],"snapshot":true,"source":"erp"}`
	_, err := tryFile(t, tt, "", snapshot)
	expectRefusal(t, err, "20 of 20 Member")
	file(t, tt, "", snapshot, "--yes")
	tt.Expect(&preceptv1.ValidateActionRequest{Action: "enter", ArgsJson: `{"member":"1"}`}, Deny, "UNKNOWN_ENTITY")
}

func TestAFactWithAnInvisibleCharacterInAnIDIsRefused(t *testing.T) {
	tt := club(t)
	for _, subject := range []string{
		`"node":"Member/1\u2060"`, `"node":"Member/\u200b1","retract":true`, `"edge":"plays","from":"1","to":"r\u00aded"`,
		`"edge":"plays","from":"1","to":"red","key":"a\ufeff"`, `"covers":["plays"],"of":"Member/1\u200e"`,
	} {
		_, err := tt.TryFacts(`{"source":"erp",` + subject + "}")
		expectRefusal(t, err, "has the invisible character U+")
	}
}

func TestADatedLineThatContradictsAnUndatedExportPutsItInDoubt(t *testing.T) {
	const dated = `"source":"erp","as_of":"2026-05-10"}`
	for name, late := range map[string]string{
		"a retraction":    `{"node":"Member/1","retract":true,` + dated,
		"an end":          `{"node":"Member/1","valid_from":"always","valid_to":"2026-05-10",` + dated,
		"a value":         `{"node":"Member/1","props":{"level":9},` + dated,
		"an ended edge":   `{"edge":"plays","from":"1","to":"red","retract":true,` + dated,
		"a new edge":      `{"edge":"plays","from":"1","to":"blue",` + dated,
		"a later listing": `{"covers":["plays"],"of":"Member/1","snapshot":true,` + dated,
	} {
		t.Run(name, func(t *testing.T) {
			tt, export := club(t), roster(members(20))
			tt.SetClock(now)
			tt.Facts(`{"node":"Team/red","source":"erp"}`, `{"node":"Team/blue","source":"erp"}`)
			file(t, tt, "members", export, "--snapshot")
			exported := fields(t, tt, "Member/1", now)
			tt.Facts(late)
			if got := fields(t, tt, "Member/1", now); slices.Equal(got, exported) {
				t.Errorf("the export still stands: %q", got)
			}
			_, err := tryFile(t, tt, "members", export, "--snapshot")
			expectRefusal(t, err, "as of 2026-05-10")
			file(t, tt, "members", export, "--snapshot", "--as-of", now)
			if got := fields(t, tt, "Member/1", now); !slices.Equal(got, exported) {
				t.Errorf("with a date, the export gives %q, want %q", got, exported)
			}
		})
	}
}

func TestHistoryThatEndsWhereAnUndatedExportStandsChangesNothing(t *testing.T) {
	tt := club(t)
	tt.SetClock(now)
	file(t, tt, "members", roster(members(20)), "--snapshot")
	want := fields(t, tt, "Member/1", now)
	file(t, tt, "members", roster(members(20)), "--snapshot", "--as-of", "2026-04-01")
	tt.Facts(
		`{"node":"Member/1","props":{"level":9},"source":"erp","as_of":"2026-01-01"}`,
		`{"edge":"plays","from":"1","to":"blue","source":"erp","as_of":"2026-04-02"}`,
		`{"edge":"plays","from":"1","to":"blue","retract":true,"source":"erp","as_of":"2026-04-03"}`,
	)
	if got := fields(t, tt, "Member/1", now); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
